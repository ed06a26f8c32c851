#pragma once

#include "environment/environment.hpp"

namespace envship::installed {

/// A conda environment, a venv, or a tree that envship packed. It is scanned, and read only if anything changed.
[[nodiscard]] Environment read_prefix(const fs::path& root);
/// A conda prefix in the cache. It never changes, so it is not even scanned.
[[nodiscard]] Environment read_cached_prefix(const fs::path& root);
/// An artifact unpacked into the cache. It never changes either, but its conda packages may have been altered.
[[nodiscard]] Environment read_extracted_prefix(const fs::path& root);

enum class SitePackages : std::uint8_t { left_out, included };
/// A Python installation that is not an environment.
[[nodiscard]] Environment read_interpreter(const fs::path& python, SitePackages site_packages);
/// Adds the packages of `pip install --user`. Python finds them first, so they replace any of the same name.
void add_user_site(Environment& environment, const fs::path& folder);

}  // namespace envship::installed
