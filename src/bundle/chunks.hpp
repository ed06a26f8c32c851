// The contents of many files, seen as one stream and cut into chunks that threads handle on their own.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace envship::bundle {

/// zstd's window at level 3. Larger chunks gain little, and each thread holds two.
inline constexpr std::uint64_t chunk_size = 2 << 20;

struct Chunk {
  std::size_t first = 0;     ///< The file that it starts in,
  std::uint64_t offset = 0;  ///< and where.
  std::uint64_t size = 0;
};

/// Splits only the files that are larger than a chunk. The cuts depend on nothing but the sizes.
[[nodiscard]] inline std::vector<Chunk> cut_into_chunks(std::span<const std::uint64_t> sizes) {
  std::vector<Chunk> chunks;
  for (std::size_t file = 0; file < sizes.size(); ++file) {
    for (std::uint64_t offset = 0; offset < sizes[file]; offset += chunk_size) {
      const std::uint64_t size = std::min(chunk_size, sizes[file] - offset);
      if (chunks.empty() || chunks.back().size + size > chunk_size) chunks.push_back({file, offset, 0});
      chunks.back().size += size;
    }
  }
  return chunks;
}

/// Calls `visit(file, offset in the file, offset in the chunk, size)` for each file's part of a chunk.
void for_each_part(const Chunk& chunk, std::span<const std::uint64_t> sizes, const auto& visit) {
  std::uint64_t offset = chunk.offset;
  for (std::uint64_t file = chunk.first, done = 0; done < chunk.size; ++file, offset = 0) {
    const std::uint64_t size = std::min(sizes[file] - offset, chunk.size - done);
    if (size > 0) visit(file, offset, done, size);
    done += size;
  }
}

/// A buffer of the calling thread, with room for one chunk, compressed or not. `Use` tells buffers apart.
template <typename Use>
[[nodiscard]] std::span<char> chunk_buffer() {
  thread_local std::vector<char> buffer(chunk_size + (chunk_size / 16));
  return buffer;
}

struct Plain;
struct Packed;

}  // namespace envship::bundle
