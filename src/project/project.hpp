#pragma once

#include "environment/environment.hpp"

namespace envship::project {

struct Import {
  std::string module;
  std::string file;
  int line = 0;
  bool optional = false;  ///< Guarded, conditional, or in a file that nothing imports.
};
ENVSHIP_JSON(Import, module, file, line, optional)

struct SyntaxError {
  std::string file;
  int line = 0;
  std::string message;
  bool optional = false;
};
ENVSHIP_JSON(SyntaxError, file, line, message, optional)

/// What reading a job's code shows.
struct Scan {
  Strings local;                ///< The modules and packages of its folder that it imports.
  Strings absent;               ///< The files that would change the result by appearing.
  std::vector<Import> imports;  ///< Of everything else.
  std::vector<SyntaxError> syntax_errors;
  bool uses_arrow = false;
  bool edits_path = false;  ///< It finds or installs modules at run time, so a missing one is no certain failure.
};
ENVSHIP_JSON(Scan, local, absent, imports, syntax_errors, uses_arrow, edits_path)

struct Project {
  fs::path script;
  Scan scan;
  Package code;  ///< The script, the local code that it imports, and what `include` names.
};

[[nodiscard]] Project read_project(const fs::path& script, const Strings& include, const Interpreter& python);

/// Every file in a folder, hidden ones too.
[[nodiscard]] Package whole_folder(const fs::path& folder);

}  // namespace envship::project
