#pragma once

#include <optional>
#include <span>

#include "bundle/layer.hpp"

namespace envship::bundle {

struct Extraction {
  fs::path folder;                    ///< Exists, and is empty.
  std::optional<std::string> prefix;  ///< Where the tree will be used. Without it, placeholders stay.
  /// For each layer, a tree that already holds it and can lend its files as hard links, or an empty path.
  std::vector<fs::path> donors;
};

struct Extracted {
  std::vector<std::string> folders;  ///< Parents before their children.
  std::vector<bool> whole;           ///< For each layer: no later layer replaced any of its files.
  /// The number and size of the files and links outside __pycache__, as written.
  std::uint64_t files = 0;
  std::uint64_t size = 0;
};

/// Writes the layers' files, read-only, on all cores. Where two layers hold one path, the later one wins.
Extracted extract(std::span<const Layer> layers, const Extraction& where);

}  // namespace envship::bundle
