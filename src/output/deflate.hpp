#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace envship::output {

/// Compresses up to one chunk as deflate blocks that end on a byte and refer to nothing before them. Such runs can
/// be made on any thread, kept, and joined in any order. Without a level, ISA-L does it, several times faster than
/// zlib.
[[nodiscard]] std::string_view deflate_run(std::string_view plain, std::span<char> packed, std::optional<int> level);

/// Part of the key of whatever is cached in deflated form. It changes whenever the same input would give other bytes.
inline constexpr std::string_view deflate_edition = "deflate 2";

/// An empty final block, which closes a stream of runs.
inline constexpr std::string_view deflate_end("\x03\x00", 2);

/// A CRC-32 that can be continued with another, without the bytes.
struct Crc {
  std::uint32_t value = 0;
  std::uint64_t size = 0;

  [[nodiscard]] static Crc of(std::string_view bytes);
  Crc& operator+=(const Crc& next);
};

}  // namespace envship::output
