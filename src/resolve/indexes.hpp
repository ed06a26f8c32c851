#pragma once

#include "base/process.hpp"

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

  /// Applies one of pip's options, named without its dashes. It passes over any other name.
  void set(std::string_view option, const std::string& value);

  /// What pip would use: its configuration files, then its variables. uv does not read them itself.
  [[nodiscard]] static Indexes from_pip_settings();

  [[nodiscard]] Variables variables() const;
  [[nodiscard]] Strings addresses() const;
  [[nodiscard]] bool are_all_folders() const;
};

}  // namespace envship::resolve
