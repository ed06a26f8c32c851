// Folders in the build cache: conda prefixes and what has been extracted. Each has its files' checksums beside it.
#pragma once

#include "cache/cache.hpp"

namespace envship::cache {

[[nodiscard]] std::optional<fs::path> known_folder(const std::string& key);
/// The folder for `key`. It may embed its own path, so on a miss `make` fills it where it stays, one process at a time.
[[nodiscard]] fs::path folder_for(const std::string& key, std::string_view stem,
                                  const std::function<void(const fs::path&)>& make);

/// Throws Damaged if `path` lies in such a folder, and a file of that has changed. Call it before packing or running
/// the files. A process reads each folder once.
void verify_folder_of(const fs::path& path);

}  // namespace envship::cache
