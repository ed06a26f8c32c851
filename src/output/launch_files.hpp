#pragma once

#include "bundle/manifest.hpp"
#include "environment/item.hpp"

namespace envship::output {

/// The items that embed the prefix, with their slots, as conda-unpack lists them.
[[nodiscard]] Json embedded_prefixes(std::span<const Item> items);

/// Where an archive or an image has the user's own files, which are then no layer for the launcher to find.
struct ProjectFolders {
  std::string top;  ///< Empty in an image without a project, to which the user may add files of their own.
  std::string job;
};
void point_at_project(std::map<std::string, std::string>& variables, const ProjectFolders& folders);

/// What an archive adds to an environment: the launcher as bin/python, and the scripts that recipes call.
/// Without `embedded`, the prefix is fixed already and there is no conda-unpack.
[[nodiscard]] std::vector<Item> launch_files(const bundle::Manifest& manifest, const std::optional<Json>& embedded);

}  // namespace envship::output
