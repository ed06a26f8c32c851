#pragma once

#include <cstdint>

#include "base/error.hpp"

namespace envship::installed {

struct ArchiveLimits {
  std::uint64_t files = 2'000'000;
  std::uint64_t bytes = 64'000'000'000;
  bool links = true;
};

/// Thrown when an archive expands past its limits.
struct TooLarge : Error {
  using Error::Error;
};

/// Extracts a tar or zip archive into a new folder. Nothing is written outside it, whatever the archive says.
void unarchive(const fs::path& archive, const fs::path& folder, const ArchiveLimits& limits = {});

}  // namespace envship::installed
