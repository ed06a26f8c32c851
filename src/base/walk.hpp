#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace envship {

/// What a scan learns about one file, link or empty folder.
struct Found {
  std::string path;  ///< Relative to the root of the scan.
  mode_t mode = 0;
  std::uint64_t size = 0;
  std::uint64_t stamp = 0;
  std::int64_t changed = 0;  ///< As `change_time` gives it.
};

/// When the inode was last changed in any way, in nanoseconds. No program can set this time.
[[nodiscard]] std::int64_t change_time(const struct stat& status);

/// A number that changes whenever the file does. It covers the inode's change time, which no editor can set back.
/// A file changed so recently that a second change could share its time gets a stamp that never repeats.
[[nodiscard]] std::uint64_t stamp_of(const struct stat& status);
/// Follows links. 0 for a missing file.
[[nodiscard]] std::uint64_t stamp_of(const fs::path& path);

/// Receives a relative path and its last component. A skipped folder is not entered.
using Skip = std::function<bool(std::string_view path, std::string_view name)>;

/// Lists everything under `root` on all cores, sorted by path. Links are not followed.
[[nodiscard]] std::vector<Found> walk(const fs::path& root, const Skip& skip = {});

/// Changes when any file of the scan does, or any file that one of its links leads to.
[[nodiscard]] std::string fingerprint(std::span<const Found> scan);

}  // namespace envship
