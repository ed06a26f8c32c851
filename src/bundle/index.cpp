#include <bit>
#include <cstring>

#include "bundle/layer.hpp"

namespace envship::bundle {
namespace {

static_assert(std::endian::native == std::endian::little);

class Writer {
 public:
  template <typename Number>
  void number(Number value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void count(std::size_t value) { number(static_cast<std::uint32_t>(value)); }
  void text(std::string_view value) {
    count(value.size());
    bytes += value;
  }

  std::string bytes;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(std::size_t size) {
    if (size > rest_.size()) throw Error("the index is cut short");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  template <typename Number>
  Number number() {
    Number value{};
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }
  /// The length of a list whose items take at least `item_size` bytes, so that a false one allocates nothing.
  std::size_t count(std::size_t item_size) {
    const auto value = number<std::uint32_t>();
    if (value > rest_.size() / item_size) throw Error("the index is cut short");
    return value;
  }
  std::string_view text() { return take(count(1)); }
  [[nodiscard]] bool at_end() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

void validate(const Entry& entry) {
  constexpr std::uint64_t largest_file = 1ULL << 40;
  constexpr std::uint64_t largest_text = 32 << 20;
  if (!is_safe_path(entry.path)) throw Error("the path {:?} leaves the environment", entry.path);
  if (entry.kind == Kind::link && !is_safe_link(entry.path, entry.target)) {
    throw Error("the link {:?} leaves the environment", entry.path);
  }
  const bool is_text = entry.relocation == Relocation::text || entry.relocation == Relocation::script;
  const auto fits = [&](const Slot& slot) {
    return slot.size <= largest_text && slot.offset <= entry.size && slot.size <= entry.size - slot.offset;
  };
  if (entry.kind > Kind::folder || entry.relocation > Relocation::binary ||
      entry.size > (is_text ? largest_text : largest_file) || !std::ranges::all_of(entry.slots, fits) ||
      (!entry.has_content() && (entry.size != 0 || entry.relocation != Relocation::none))) {
    throw Error("the entry {:?} is malformed", entry.path);
  }
}

}  // namespace

std::string encode(const Index& index) {
  Writer out;
  out.count(index.entries.size());
  for (const Entry& entry : index.entries) {
    out.text(entry.path);
    out.number(entry.kind);
    out.number(entry.relocation);
    out.number(entry.size);
    out.text(entry.target);
    out.count(entry.slots.size());
    for (const Slot& slot : entry.slots) {
      out.number(slot.offset);
      out.number(slot.size);
    }
  }
  out.count(index.blocks.size());
  for (const Block& block : index.blocks) {
    out.number(block.packed_size);
    out.number(block.size);
    out.bytes += block.sha256;
  }
  return std::move(out.bytes);
}

Index decode_index(std::string_view bytes) {
  Reader in(bytes);
  Index index;
  const std::size_t entries = in.count(23);
  if (entries > most_entries) throw Error("it has more than {} files", most_entries);
  index.entries.resize(entries);
  for (Entry& entry : index.entries) {
    entry.path = in.text();
    entry.kind = in.number<Kind>();
    entry.relocation = in.number<Relocation>();
    entry.size = in.number<std::uint64_t>();
    entry.target = in.text();
    entry.slots.resize(in.count(12));
    for (Slot& slot : entry.slots) slot = {in.number<std::uint64_t>(), in.number<std::uint32_t>()};
    validate(entry);
  }
  index.blocks.resize(in.count(40));
  for (Block& block : index.blocks) {
    block = {in.number<std::uint32_t>(), in.number<std::uint32_t>(), std::string(in.take(32))};
    if (block.size == 0 || block.size > chunk_size || block.packed_size > chunk_size + (chunk_size / 16)) {
      throw Error("a block has an impossible size");
    }
  }
  if (!in.at_end()) throw Error("the index has trailing bytes");
  return index;
}

}  // namespace envship::bundle
