#pragma once

#include <span>
#include <vector>

#include "base/hash.hpp"

namespace envship {

/// Cuts files that are sorted by path into runs of about 128, for work that is cached by the run. Each cut depends on
/// one path alone, so editing, adding or removing a file changes one run and leaves the others as they were.
template <typename Entry>
[[nodiscard]] std::vector<std::span<const Entry>> pieces_of(std::span<const Entry> sorted) {
  std::vector<std::span<const Entry>> pieces;
  for (std::size_t begin = 0, end = 1; end <= sorted.size(); ++end) {
    if (end < sorted.size() && (fast_hash(sorted[end].path).front() & 127) != 0) continue;
    pieces.push_back(sorted.subspan(begin, end - begin));
    begin = end;
  }
  return pieces;
}

}  // namespace envship
