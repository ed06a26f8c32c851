// What `inspect` and `diff` look at.
#pragma once

#include "bundle/manifest.hpp"
#include "config/config.hpp"
#include "project/project.hpp"

namespace envship::cli {

struct ProjectFile {
  std::uint64_t size = 0;
  std::string digest;  ///< Of its content and whether it is a program.
};
using ProjectFiles = std::map<std::string, ProjectFile>;

struct Inspected {
  bundle::LocalBundle bundle;  ///< Of its layers, only the project's need be at hand.
  std::optional<project::Project> project;
  std::optional<config::NamedRelease> release;

  /// Those of the project's layer, without envship's own.
  [[nodiscard]] ProjectFiles project_files() const;
};

/// Whether a .py file stands for a job with its project, or for the environment in its script block.
enum class Scripts : std::uint8_t { are_jobs, are_environments };

[[nodiscard]] bool names_release(const std::string& word);
/// The flags, with what a bare word names.
[[nodiscard]] config::Flags naming(config::Flags flags, const std::string& word, Scripts scripts);
[[nodiscard]] Inspected look_at(const config::Flags& flags);

}  // namespace envship::cli
