#pragma once

#include <map>
#include <set>

#include "base/environ.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "describe/project_indexes.hpp"

namespace envship::describe {

/// A constraint limits a package's versions without asking for the package.
enum class Role : std::uint8_t { requirement, constraint };

/// What the user asks of Python's indexes, from any kind of file. Includes are expanded and paths are absolute.
struct Requirements {
  struct Line {
    std::string text;
    std::string place;  ///< "requirements.txt:3", for errors.
  };

  fs::path folder;  ///< Of the file that they came from.
  Environ variables;
  std::vector<Line> wanted;
  std::vector<Line> constraints;
  Strings overrides;
  Strings excludes;
  Strings build_constraints;
  std::set<std::string> replaced;  ///< The names that a lock need not have as any line says.
  // What uv's own settings say. uv reads them for itself, so these serve only to judge a lock.
  Strings uv_overrides;
  ProjectIndexes uv_indexes;
  std::set<std::string> members;                        ///< Of the workspace.
  std::map<std::string, std::set<std::string>> hashes;  ///< By name, each "algorithm:hex".
  bool require_hashes = false;
  std::vector<std::pair<std::string, std::string>> index_options;  ///< pip's, without their dashes, in order.
  ProjectIndexes indexes;
  Strings resolver_arguments;
  Strings left_to_uv;       ///< The dependencies of a project file that uv is given whole.
  Strings build_arguments;  ///< For the resolver and the installer.
  std::vector<fs::path> local_paths;
  std::string requires_python;
  bool python_is_only_usual = false;  ///< It is the one that the authors had, and no limit of the code.
  Strings problems;                   ///< Lines that cannot work on this machine. They are reported together.
  Strings foreign;                    ///< What was left out because only another system has it.
  Strings warnings;

  /// The files that have been read, each with whether that is still going on.
  std::map<std::pair<fs::path, Role>, bool> files;

  /// Adds one line in the syntax of a requirements file.
  void add(std::string_view line, const std::string& place, const fs::path& base, Role role = Role::requirement);
  void add_file(const fs::path& path, Role role = Role::requirement);

  [[nodiscard]] bool empty() const { return wanted.empty() && resolver_arguments.empty(); }
  /// Whether such a file has changed is known only by fetching it, which uv does.
  [[nodiscard]] bool includes_remote_file() const;
  /// Changes with the indexes that the files declare, and not with their logins.
  [[nodiscard]] std::string indexes_digest() const;
  /// Every line that asks for a package, whether envship or uv reads it.
  [[nodiscard]] Strings asked() const;
  /// Whether the user has said which versions of a package they want.
  [[nodiscard]] bool pins(const std::string& name) const;

 private:
  void include(const std::string& option, const std::string& value, const std::string& place, const fs::path& base,
               Role role);
  void add_option(const std::string& option, const std::string& value, const std::string& place, const fs::path& base,
                  Role role);
  void add_requirement(std::string text, const std::string& place, const fs::path& base, Role role);
  void add_requirement_options(const std::string& name, const std::string& options, const std::string& place);
};

/// Replaces ${NAME}, and leaves it where the variable is unset, as pip does.
[[nodiscard]] std::string expand_variables(std::string_view line, const Environ& variables);

}  // namespace envship::describe
