#pragma once

#include "config/config.hpp"

namespace envship::project {

/// Where a project is on this machine. But for `top`, every path is relative to that, and the top itself is "".
struct Place {
  /// The lowest folder that holds all the others. It is the root, unless the command was typed above that, or the job
  /// is a link into another project.
  fs::path top;
  Strings roots;           ///< The folders whose files travel.
  std::string script;      ///< With its links followed, as Python follows them.
  std::string job_folder;  ///< That of the job as it was named.
  std::optional<std::string> working_folder;
  Strings first_roots;  ///< Imports look here before the installed packages,
  Strings last_roots;   ///< and here after them.

  [[nodiscard]] fs::path on_disk(std::string_view path) const { return path.empty() ? top : top / path; }
  /// Nothing for a path that is not under the top.
  [[nodiscard]] std::optional<std::string> inner(const fs::path& path) const;
};

[[nodiscard]] Place locate(const config::Code& code, config::Surroundings here);

/// "a/b" for "a" and "b", and "b" for "" and "b".
[[nodiscard]] std::string joined(std::string_view folder, std::string_view name);
/// Whether `path` is `folder`, or lies in it.
[[nodiscard]] bool is_under(std::string_view path, std::string_view folder);
[[nodiscard]] std::string_view name_of(std::string_view path);

}  // namespace envship::project
