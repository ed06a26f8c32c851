// What package managers wrote down about the files that they installed.
#pragma once

#include "environment/environment.hpp"

namespace envship::installed {

struct Record {
  struct Path {
    std::string path;  ///< Relative to the prefix.
    std::string sha256;
    std::uint64_t size = 0;
    bool rewritten = false;  ///< The installer put the prefix into it.
  };

  PackageInfo info;
  std::vector<Path> paths;
  std::string url;       ///< Of a conda package, with its MD5 as the fragment.
  std::string portable;  ///< A conda record without this machine's paths and credentials.
};

/// A distribution's name, version, licence and requirements, from its METADATA or PKG-INFO.
[[nodiscard]] PackageInfo read_metadata(const fs::path& dist_info);
/// `dist_info` is the path in the environment of the folder `on_disk`.
[[nodiscard]] Record read_wheel_record(const fs::path& on_disk, const std::string& dist_info);
[[nodiscard]] Record read_conda_record(const fs::path& file);
[[nodiscard]] std::vector<fs::path> conda_record_files(const fs::path& prefix);

}  // namespace envship::installed
