// Follows a job's imports through its project, as Python would, without running anything.
#pragma once

#include <set>

#include "environment/environment.hpp"
#include "project/selector.hpp"

namespace envship::project {

/// Something that the code says, and where.
struct Mention {
  std::string text;
  std::string file;
  int line = 0;

  [[nodiscard]] std::string where() const { return line == 0 ? file : std::format("{}:{}", file, line); }
};

struct Import : Mention {
  bool optional = false;  ///< Guarded, conditional, or in a module that nothing is sure to import.
};

struct NamedPath : Mention {
  bool has_computed_start = false;  ///< As one from `__file__` has.
};

/// What reading a job's code shows.
struct Scan {
  std::vector<Import> imports;            ///< Of modules that are not the project's.
  std::vector<Mention> excluded_imports;  ///< Of the project's modules that --exclude keeps behind.
  std::vector<Mention> syntax_errors;
  std::vector<Mention> python_2;
  std::vector<NamedPath> paths;     ///< Strings that may name files.
  std::set<std::string> top_level;  ///< The project's modules and packages that it imports by their own names.
  Strings first_roots;              ///< Those of the place, and those that the code puts on sys.path.
  Strings last_roots;
  bool uses_arrow = false;
  bool edits_path = false;  ///< It finds or installs modules at run time, so a missing one is no certain failure.
};

/// Starts from the place's script, if it has one, and from `seeds`. Whatever is reached goes to the selector.
[[nodiscard]] Scan scan_imports(const Place& place, const std::vector<Import>& seeds, const Interpreter& python,
                                Selector& selector);

}  // namespace envship::project
