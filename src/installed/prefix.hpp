#pragma once

#include "environment/environment.hpp"

namespace envship::source {

/// A conda environment, a venv, or a tree that envship packed. It is scanned, and read only if anything changed.
[[nodiscard]] Environment read_prefix(const fs::path& root);
/// A conda prefix in the cache. It never changes, so it is not even scanned.
[[nodiscard]] Environment read_cached_prefix(const fs::path& root);
/// An artifact unpacked into the cache. It never changes either, but its conda packages may have been altered.
[[nodiscard]] Environment read_extracted_prefix(const fs::path& root);
/// A Python installation that is not an environment, with or without what is in its site-packages.
[[nodiscard]] Environment read_interpreter(const fs::path& python, bool with_its_packages);

}  // namespace envship::source
