#pragma once

#include <optional>
#include <span>

#include "bundle/layer.hpp"

namespace envship::bundle {

struct Extraction {
  fs::path folder;                    ///< Exists, and is empty.
  std::optional<std::string> prefix;  ///< Where the tree will be used. Without it, placeholders stay.
};

struct Extracted {
  std::vector<std::string> folders;  ///< Parents before their children.
  /// The number and size of the files and links outside __pycache__, as written.
  std::uint64_t files = 0;
  std::uint64_t size = 0;
};

/// Writes the layers' files, read-only, on all cores. Where two layers hold one path, the later one wins.
Extracted extract(std::span<const Layer> layers, const Extraction& where);

}  // namespace envship::bundle
