#include "output/deflate.hpp"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <zlib.h>

#include <vector>

#include "base/error.hpp"

namespace envship::output {
namespace {

/// With no history, ISA-L's fast loop hashes the stream's own address, so now and then its output varies. An opening of
/// this size is too short for that loop, and long enough to count as history, which a single byte is not.
constexpr std::size_t opening_size = 16;

unsigned char* bytes_of(const char* text) { return reinterpret_cast<unsigned char*>(const_cast<char*>(text)); }

std::size_t with_isal(std::string_view plain, std::span<char> packed) {
  thread_local std::vector<unsigned char> workspace(ISAL_DEF_LVL2_DEFAULT);
  thread_local isal_zstream stream;
  isal_deflate_init(&stream);
  stream.level = 2;
  stream.level_buf = workspace.data();
  stream.level_buf_size = workspace.size();
  stream.flush = SYNC_FLUSH;
  stream.next_in = bytes_of(plain.data());
  stream.next_out = bytes_of(packed.data());
  stream.avail_out = packed.size();
  const auto compress = [](std::size_t size) {
    stream.avail_in = size;
    if (isal_deflate(&stream) != COMP_OK || stream.avail_in > 0 || stream.avail_out == 0)
      throw Error("cannot compress: ISA-L failed");
  };
  compress(std::min(plain.size(), opening_size));
  if (plain.size() > opening_size) {
    if (stream.internal_state.has_hist == IGZIP_NO_HIST) throw Error("cannot compress: ISA-L has kept no history");
    compress(plain.size() - opening_size);
  }
  return stream.total_out;
}

std::size_t with_zlib(std::string_view plain, std::span<char> packed, int level) {
  z_stream stream{.next_in = bytes_of(plain.data()),
                  .avail_in = static_cast<unsigned>(plain.size()),
                  .next_out = bytes_of(packed.data()),
                  .avail_out = static_cast<unsigned>(packed.size())};
  const bool done = deflateInit2(&stream, level, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) == Z_OK &&
                    deflate(&stream, Z_FULL_FLUSH) == Z_OK && stream.avail_out > 0;
  deflateEnd(&stream);
  if (!done) throw Error("cannot compress: zlib failed");
  return stream.total_out;
}

}  // namespace

std::string_view deflate_run(std::string_view plain, std::span<char> packed, std::optional<int> level) {
  if (plain.empty()) return {};
  return {packed.data(), level ? with_zlib(plain, packed, *level) : with_isal(plain, packed)};
}

Crc Crc::of(std::string_view bytes) { return {crc32_gzip_refl(0, bytes_of(bytes.data()), bytes.size()), bytes.size()}; }

Crc& Crc::operator+=(const Crc& next) {
  value = crc32_combine(value, next.value, static_cast<z_off_t>(next.size));
  size += next.size;
  return *this;
}

}  // namespace envship::output
