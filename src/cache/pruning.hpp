// Keeps the build cache within bounds. Only names that envship gives are touched: the folder may hold other things.
#pragma once

#include "base/text.hpp"
#include "cache/cache.hpp"

namespace envship::cache {

struct Usage {
  std::uint64_t items = 0;
  std::uint64_t bytes = 0;
};

[[nodiscard]] Usage usage();
/// Removes what has been unused for `age`, or everything, and returns how much that was.
Usage prune(std::optional<std::chrono::seconds> age, bool dry_run);

/// If this process has taken the cache past ENVSHIP_CACHE_MB, removes what has been unused for longest.
void trim_to_limit();
/// Keeps trimming away from these files for a month. A notebook or printed settings name them, and hold no lock.
void hold(const Strings& paths);

}  // namespace envship::cache
