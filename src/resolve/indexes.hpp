#pragma once

#include "base/process.hpp"
#include "describe/requirements.hpp"

namespace envship::resolve {

/// Where packages come from. It reaches uv through variables, since addresses may hold passwords.
struct Indexes {
  std::string main;
  Strings extra;
  Strings find_links;
  Strings trusted_hosts;
  std::string certificate;
  std::string client_certificate;
  std::string proxy;
  bool no_index = false;
  /// The project has named its indexes itself, so the machine's settings add none.
  bool are_the_projects = false;
  describe::ProjectIndexes project;  ///< With an address for every index.

  /// Applies one of pip's options, named without its dashes. It passes over any other name.
  void set(std::string_view option, const std::string& value);

  /// What pip would use: its configuration files, then its variables. uv does not read them itself.
  [[nodiscard]] static Indexes from_pip_settings();
  /// The same, changed by what the requirements say. uv needs an interpreter for any question.
  [[nodiscard]] static Indexes of(const describe::Requirements& requirements, const fs::path& python);

  [[nodiscard]] Variables variables() const;
  [[nodiscard]] Strings arguments() const;
  /// Only a project file can tell uv which index a package comes from. Returns one for those of `lines` that have one.
  [[nodiscard]] std::optional<std::string> as_project(const Strings& lines) const;
  /// The places that a search goes through, in order and in words fit for a message.
  [[nodiscard]] Strings searched() const;
  [[nodiscard]] Strings addresses() const;
  [[nodiscard]] bool are_all_folders() const;
};

/// One of pip's options, from its variable or its configuration files.
[[nodiscard]] std::string pip_setting(const std::string& option);

}  // namespace envship::resolve
