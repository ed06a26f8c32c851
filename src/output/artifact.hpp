#pragma once

#include "output/encoded.hpp"
#include "output/parcel.hpp"

namespace envship::output {

enum class Format : std::uint8_t {
  layered,
  exe,
  tar_gz,
  tar,
  tar_zst,
  tar_bz2,
  tar_xz,
  zip,
  folder,
  squashfs,
  parcel,
  py_files
};

[[nodiscard]] Strings format_names();
[[nodiscard]] Format format_named(std::string_view name);
/// By the file's suffix. Nothing where it has none that says.
[[nodiscard]] std::optional<Format> format_of(const fs::path& file);

struct ArtifactSettings {
  Format format = Format::tar_gz;
  Selection selection;  ///< With a prefix only if the user has fixed one.
  std::string root;     ///< The top folder in an archive.
  std::optional<int> level;
  bool zip_links = false;
  bool zip64 = true;
  Parcel parcel;
  fs::path destination;  ///< Where the artifact will be moved, perhaps in place of an earlier one.
};

/// The user's own files, sorted by path.
struct ProjectFiles {
  std::vector<File> files;
  std::string job_folder;
};

/// Writes a file or folder at `path`, which does not exist yet.
Statistics write_artifact(Environment environment, const std::optional<ProjectFiles>& project,
                          ArtifactSettings settings, const fs::path& path);

}  // namespace envship::output
