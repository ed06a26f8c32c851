#pragma once

#include "base/environ.hpp"
#include "check/finding.hpp"
#include "environment/selection.hpp"
#include "environment/target.hpp"
#include "project/project.hpp"

namespace envship::check {

struct Subject {
  const Environment& environment;
  const project::Project* project = nullptr;
  Target target;
  Selection selection;
  Version spark;
  std::string pyspark_pin;       ///< The project's own, of which the build has spoken already.
  Strings python_path;           ///< Spark's own modules, and the user's local --py-files.
  bool has_unseen_code = false;  ///< Remote --py-files, archives or jars may provide modules too.
  bool has_base_image = false;   ///< It may well have the libraries that the environment lacks.
  bool nodes_see_checkout = false;
  Strings sent_files;  ///< The names of the user's --files.
  Environ variables;
};

/// Reads the ELF files: their processor, their glibc and libstdc++ versions, and their libraries.
[[nodiscard]] Findings check_binaries(const Subject& subject);
/// Python and library versions that this Spark cannot work with.
[[nodiscard]] Findings check_spark(const Subject& subject);
[[nodiscard]] Findings check_syntax(const Subject& subject);
[[nodiscard]] Findings check_paths(const Subject& subject);
/// From file names alone, for an environment that cannot run on this machine.
[[nodiscard]] Findings check_imports_by_name(const Subject& subject);
/// Starts the environment with an empty home, and imports what the job imports.
[[nodiscard]] Findings check_by_running(const Subject& subject, const std::string& environment_key,
                                        const std::function<fs::path()>& launcher);

/// All of them, worst first, remembered by content. `launcher` is called only if the environment has to be started.
[[nodiscard]] Findings check_all(const Subject& subject, const std::function<fs::path()>& launcher);
/// Those that need no files, for a bundle that is shipped as it is. Without `launcher`, it is not started.
[[nodiscard]] Findings check_finished(const Subject& subject, const Version& glibc,
                                      const std::function<fs::path()>& launcher);

/// The finding for an import that nothing provides, with the package that would.
[[nodiscard]] Finding missing_module(const Subject& subject, const project::Import& import, const std::string& module);
[[nodiscard]] std::string package_for_module(const std::string& module);
/// The fix for a missing module whose name the project has too. To install that name would fetch a stranger's package.
[[nodiscard]] std::optional<std::string> fix_within_project(const project::Place& place, const std::string& module);

/// The cause and the fix, where a failed job's output shows a known fault.
[[nodiscard]] std::optional<Finding> diagnose(std::string_view output,
                                              const std::optional<project::Place>& project = {});

}  // namespace envship::check
