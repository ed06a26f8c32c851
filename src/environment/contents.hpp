#pragma once

#include "environment/item.hpp"
#include "environment/selection.hpp"

namespace envship {

/// What an output needs to know about a package's contents, even when it takes them from the cache.
struct Summary {
  std::uint64_t size = 0;
  std::uint64_t files = 0;
  std::uint64_t slimmed_size = 0;
  std::uint64_t slimmed_modules = 0;
  Version glibc;

  Summary& operator+=(const Summary& other);
};
ENVSHIP_JSON(Summary, size, files, slimmed_size, slimmed_modules, glibc)

/// A package as it will be packed: selected, free of this machine's paths, and byte-compiled.
struct Contents {
  std::vector<Item> items;  ///< Sorted by path.
  Summary summary;

  /// Equal for equal contents, wherever they came from.
  [[nodiscard]] std::string key() const;
};

[[nodiscard]] Contents prepare(const Package& package, const Environment& environment, const Selection& selection);

}  // namespace envship
