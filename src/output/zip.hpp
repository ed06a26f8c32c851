#pragma once

#include <optional>

#include "environment/item.hpp"

namespace envship::output {

struct ZipSettings {
  std::string root;
  std::optional<int> level;
  bool zip64 = true;
};

/// Thrown when an archive needs ZIP64 and may not use it.
struct NeedsZip64 : Error {
  using Error::Error;
};

/// Compresses on all cores, which libarchive's zip writer cannot.
void write_zip(std::span<const Item> items, const ZipSettings& settings, const Fd& to);

}  // namespace envship::output
