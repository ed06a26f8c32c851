#pragma once

#include "describe/requirements.hpp"
#include "resolve/micromamba.hpp"

namespace envship::source {

/// An environment.yml, or an explicit list.
struct CondaFile {
  std::string name;
  CondaRequest request;
  Strings places;  ///< Where each spec stands in the file.
  std::map<std::string, std::string> variables;
  fs::path pylock;  ///< The wheels that `envship lock` wrote beside an explicit list.
};

/// The pip section goes to `requirements`, as do the lines that only work on a Mac or on Windows.
[[nodiscard]] CondaFile read_environment_yml(const fs::path& path, Requirements& requirements);
[[nodiscard]] CondaFile read_explicit_list(const fs::path& path, const Target& target);
[[nodiscard]] std::string write_explicit_list(const Strings& urls, const std::map<std::string, std::string>& variables,
                                              const fs::path& pylock);

/// The name that a spec such as "conda-forge::numpy>=2" is for.
[[nodiscard]] std::string conda_name_in(std::string_view spec);

}  // namespace envship::source
