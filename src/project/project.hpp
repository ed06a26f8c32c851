#pragma once

#include "bundle/project_layout.hpp"
#include "project/entry_point.hpp"
#include "project/scan.hpp"

namespace envship::project {

/// The user's own files that travel with a job, and how they are run.
struct Project {
  Place place;
  EntryPoint entry;
  Choice choice;
  Scan scan;
  bundle::ProjectLayout layout;

  [[nodiscard]] bool has(const std::string& path) const;
  [[nodiscard]] bool has_files_in(const std::string& folder) const;
  /// A file or a folder that other users may not read.
  [[nodiscard]] std::optional<std::string> private_file() const;

  /// What its layer holds: the files, and envship's own folder.
  [[nodiscard]] std::vector<File> layer_files() const;
  /// For a zip on sys.path: the script, what it imports and what is included, each by the path that imports it.
  [[nodiscard]] std::vector<File> as_modules() const;
};

/// `python` is the interpreter that will run it.
[[nodiscard]] Project read_project(const config::Code& code, const config::Surroundings& here,
                                   const Interpreter& python);

/// Every file in a folder, hidden ones too, as the server's mounts and an extracted layer travel.
[[nodiscard]] Project whole_folder(const fs::path& folder, const std::optional<fs::path>& script = {});

/// Has the packages of `installed`, which was built from the project, imported from the project itself. That is left
/// to those whose every file travels: the others need what only their build makes.
void prefer_checkout_to(Project& project, const Package& installed, const Interpreter& python);

}  // namespace envship::project
