#include "output/zip.hpp"

#include <ranges>

#include "base/parallel.hpp"
#include "output/deflate.hpp"
#include "output/tar.hpp"

namespace envship::output {
namespace {

using bundle::Kind;
using U16 = std::uint16_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;

constexpr U32 overflow = 0xFFFFFFFF;
constexpr U16 needs_zip64 = 45;

std::string fields(const auto&... numbers) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  return bytes;
}

U32 narrow(U64 value) { return std::min<U64>(value, overflow); }

U32 unix_type(Kind kind) {
  if (kind == Kind::folder) return S_IFDIR;
  return kind == Kind::link ? S_IFLNK : S_IFREG;
}

struct Member {
  std::string name;
  Kind kind = Kind::file;
  U64 size = 0;
  U64 offset = 0;
  U64 packed_size = 0;
  Crc crc;

  /// Some readers take a link's target as it stands.
  [[nodiscard]] bool is_stored() const { return size == 0 || kind == Kind::link; }

  /// Decided before compressing, which can add a little.
  [[nodiscard]] bool is_wide() const { return size >= overflow - (overflow / 16); }

  /// What the local and the central header have in common.
  [[nodiscard]] std::string description(bool wide, std::size_t extra_size) const {
    constexpr U16 utf8_names = 1 << 11;
    constexpr U16 first_of_2000 = (20 << 9) | (1 << 5) | 1;
    return fields(wide ? needs_zip64 : U16{20}, utf8_names, static_cast<U16>(is_stored() ? 0 : 8), U16{0},
                  first_of_2000, crc.value, wide ? overflow : narrow(packed_size), wide ? overflow : narrow(size),
                  static_cast<U16>(name.size()), static_cast<U16>(extra_size));
  }

  [[nodiscard]] std::string local_header() const {
    const std::string extra = is_wide() ? fields(U16{1}, U16{16}, size, packed_size) : "";
    return "PK\3\4" + description(is_wide(), extra.size()) + name + extra;
  }

  [[nodiscard]] std::string central_header() const {
    constexpr U16 made_on_unix = (3 << 8) | needs_zip64;
    const bool wide = is_wide() || offset >= overflow;
    const std::string extra = wide ? fields(U16{1}, U16{24}, size, packed_size, offset) : "";
    return "PK\1\2" + fields(made_on_unix) + description(wide, extra.size()) +
           fields(U16{0}, U16{0}, U16{0}, (unix_type(kind) | archive_mode(kind)) << 16,
                  wide ? overflow : narrow(offset)) +
           name + extra;
  }
};

struct Part {
  std::size_t member = 0;
  bool first = false;
  bool last = false;
  Crc crc;
  std::string packed;
};

void require_zip64(const ZipSettings& settings) {
  if (!settings.zip64) throw NeedsZip64("a zip without ZIP64 holds at most 65,534 files and 4 GiB");
}

/// Returns where the parts end. A member of several parts has its header written again, once its sums are known.
U64 write_parts(std::span<const Part> parts, std::span<Member> members, U64 start, const Fd& to) {
  std::string bytes;
  for (const Part& part : parts) {
    Member& member = members[part.member];
    member.crc += part.crc;
    member.packed_size += part.packed.size();
    if (part.first) member.offset = start + bytes.size();
    if (part.first) bytes += member.local_header();
    if (part.last && !part.first) to.write(member.offset, member.local_header());
    bytes += part.packed;
  }
  to.write(start, bytes);
  return start + bytes.size();
}

void write_directory(std::span<const Member> members, U64 start, const ZipSettings& settings, const Fd& to) {
  std::string bytes;
  U64 size = 0;
  for (const auto& some : members | std::views::chunk(1024)) {
    for (const Member& member : some) bytes += member.central_header();
    to.write(start + std::exchange(size, size + bytes.size()), bytes);
    bytes.clear();
  }
  const U64 count = members.size();
  if (count >= 0xFFFF || start + size >= overflow) {
    require_zip64(settings);
    bytes += "PK\6\6" + fields(U64{44}, needs_zip64, needs_zip64, U32{0}, U32{0}, count, count, size, start);
    bytes += "PK\6\7" + fields(U32{0}, start + size, U32{1});
  }
  const U16 short_count = std::min<U64>(count, 0xFFFF);
  to.write(start + size,
           bytes + "PK\5\6" + fields(U32{0}, short_count, short_count, narrow(size), narrow(start), U16{0}));
}

}  // namespace

void write_zip(std::span<const Item> items, const ZipSettings& settings, const Fd& to) {
  std::vector<Member> members;
  members.reserve(items.size());
  std::vector<U64> weights;  // One more than the size, so that an empty member is in some chunk too.
  for (const bundle::Entry& entry : items | std::views::transform(&Item::entry)) {
    members.push_back({settings.root + entry.path + (entry.kind == Kind::folder ? "/" : ""), entry.kind,
                       entry.size + entry.target.size()});
    weights.push_back(members.back().size + 1);
    if (members.back().is_wide() || members.size() >= 0xFFFF) require_zip64(settings);
  }
  const auto chunks = bundle::cut_into_chunks(weights);
  U64 end = 0;
  parallel_in_order(chunks.size(), [&](std::size_t chunk, const InOrder& in_order) {
    std::vector<Part> parts;
    bundle::for_each_part(chunks[chunk], weights, [&](std::size_t i, U64 offset, auto, U64 weight) {
      const bool last = offset + weight == weights[i];
      const auto plain = bundle::chunk_buffer<bundle::Plain>().first(weight - (last ? 1 : 0));
      if (items[i].entry.has_content()) items[i].read(offset, plain);
      items[i].entry.target.copy(plain.data(), plain.size());
      std::string packed = items[i].entry.target;
      if (!members[i].is_stored()) {
        packed = deflate_run(std::string_view(plain), bundle::chunk_buffer<bundle::Packed>(), settings.level);
        if (last) packed += deflate_end;
      }
      parts.push_back({i, offset == 0, last, Crc::of(std::string_view(plain)), std::move(packed)});
    });
    in_order([&] { end = write_parts(parts, members, end, to); });
  });
  write_directory(members, end, settings, to);
}

}  // namespace envship::output
