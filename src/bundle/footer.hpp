#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace envship::bundle {

/// The last 16 bytes of a layer or of a sealed launcher: the size of what precedes them, and what that is.
struct Footer {
  using Magic = std::array<char, 8>;

  std::uint64_t size = 0;
  Magic magic{};

  [[nodiscard]] std::span<char> bytes() { return {reinterpret_cast<char*>(this), sizeof *this}; }
};

// The last letter is the format's version.
inline constexpr Footer::Magic layer_magic{'E', 'N', 'V', 'L', 'A', 'Y', 'R', '1'};
inline constexpr Footer::Magic seal_magic{'E', 'N', 'V', 'S', 'E', 'A', 'L', '1'};

}  // namespace envship::bundle
