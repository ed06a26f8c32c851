// How a project's layer tells the launcher to run it. docs/formats.md has the format.
#pragma once

#include <map>
#include <optional>

#include "bundle/manifest.hpp"

namespace envship::bundle {

/// envship's own folder in a project's layer: the layout, and the module that Python starts with.
inline constexpr std::string_view runtime_folder = ".envship-project";
inline constexpr std::string_view layout_file = ".envship-project/layout.json";

/// In a manifest's variables, where an archive or an image has its project.
inline constexpr const char* project_folder_variable = "ENVSHIP_PROJECT_FOLDER";

/// The variable that tells a launcher where its project's checkout is. It is named for that project, since it is
/// inherited by whatever the job starts.
[[nodiscard]] std::string checkout_variable(const Manifest& manifest);

/// Every path is relative to the top of the layer, which is "".
struct ProjectLayout {
  std::string job_folder;
  /// The folder in which the command was typed, unless it has nothing to do with the project.
  std::optional<std::string> working_folder;
  bool looks_up = false;    ///< The code has relative paths that climb out of that folder.
  Strings first_roots{""};  ///< Imports look here before the installed packages,
  Strings last_roots;       ///< and here after them.
  /// Packages that are installed from the project too, with the root that holds each. They are imported from there,
  /// as from an editable install, so that their `__file__` lies in the project.
  std::map<std::string, std::string> own_packages;
};

[[nodiscard]] std::string serialize(const ProjectLayout& layout);
/// The layout of an extracted layer. Nothing where it has none, and is only a folder of modules.
[[nodiscard]] std::optional<ProjectLayout> read_layout(const fs::path& top);

}  // namespace envship::bundle
