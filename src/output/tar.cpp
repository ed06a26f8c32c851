#include "output/tar.hpp"

namespace envship::output {
namespace {

using bundle::Kind;

constexpr std::size_t block = 512;
constexpr std::size_t name_field = 100;

std::uint64_t padded(std::uint64_t size) { return (size + block - 1) / block * block; }

void put_number(std::span<char> field, std::uint64_t value) {
  // Octal, or from 8 GiB on GNU's base 256.
  const bool wide = value >> (3 * (field.size() - 1)) != 0;
  for (std::size_t i = field.size() - (wide ? 0 : 1); i-- > 0; value >>= wide ? 8 : 3) {
    field[i] = static_cast<char>(wide ? value & 255 : '0' + (value & 7));
  }
  if (wide) field[0] = '\x80';
}

std::string header_block(std::string_view name, char type, unsigned mode, std::uint64_t size, std::string_view target) {
  std::string bytes(block, '\0');
  const std::span fields(bytes);
  name.copy(bytes.data(), name_field);
  put_number(fields.subspan(100, 8), mode);
  put_number(fields.subspan(108, 8), 0);
  put_number(fields.subspan(116, 8), 0);
  put_number(fields.subspan(124, 12), size);
  put_number(fields.subspan(136, 12), archive_time);
  bytes.replace(148, 8, 8, ' ');
  bytes[156] = type;
  target.copy(&bytes[157], name_field);
  bytes.replace(257, 7, "ustar  ");
  put_number(fields.subspan(148, 7),
             std::ranges::fold_left(bytes, 0U, [](unsigned sum, unsigned char byte) { return sum + byte; }));
  bytes[154] = '\0';
  return bytes;
}

std::uint64_t long_name_size(std::size_t size) { return size <= name_field ? 0 : block + padded(size + 1); }

std::string long_name(char type, std::string_view name) {
  if (name.size() <= name_field) return {};
  std::string bytes = header_block("././@LongLink", type, 0644, name.size() + 1, "").append(name);
  bytes.resize(long_name_size(name.size()), '\0');
  return bytes;
}

char type_flag(Kind kind) {
  if (kind == Kind::folder) return '5';
  return kind == Kind::link ? '2' : '0';
}

}  // namespace

unsigned archive_mode(Kind kind) {
  if (kind == Kind::file) return 0644;
  return kind == Kind::link ? 0777 : 0755;
}

TarStream::TarStream(std::span<const Item> items, std::string root) : items_(items), root_(std::move(root)) {
  for (const Item& item : items) {
    const std::size_t name = root_.size() + item.entry.path.size() + (item.entry.kind == Kind::folder ? 1 : 0);
    sizes_.push_back(long_name_size(name) + long_name_size(item.entry.target.size()) + block + padded(item.entry.size));
  }
  chunks_ = bundle::cut_into_chunks(sizes_);
}

std::string TarStream::header(const Item& item) const {
  const bundle::Entry& entry = item.entry;
  const std::string name = root_ + entry.path + (entry.kind == Kind::folder ? "/" : "");
  const char type = type_flag(entry.kind);
  return long_name('K', entry.target) + long_name('L', name) +
         header_block(name, type, item.mode != 0 ? item.mode : archive_mode(entry.kind), entry.size, entry.target);
}

std::string_view TarStream::chunk(std::size_t index) const {
  const auto buffer = bundle::chunk_buffer<bundle::Plain>().first(chunks_[index].size);
  bundle::for_each_part(chunks_[index], sizes_, [&](auto i, std::uint64_t offset, auto at, auto size) {
    const Item& item = items_[i];
    std::span<char> rest = buffer.subspan(at, size);
    // A header is smaller than a chunk, so it is never split.
    if (offset == 0) {
      rest = rest.subspan(header(item).copy(rest.data(), rest.size()));
    } else {
      offset -= sizes_[i] - padded(item.entry.size);
    }
    const std::uint64_t content =
        std::min<std::uint64_t>(rest.size(), item.entry.size - std::min(offset, item.entry.size));
    if (content > 0) item.read(offset, rest.first(content));
    std::ranges::fill(rest.subspan(content), '\0');
  });
  return std::string_view(buffer);
}

void add_folders(std::set<std::string>& folders, std::string_view folder) {
  while (!folder.empty() && folders.emplace(folder).second) folder = bundle::parent_of(folder);
}

std::vector<Item> folder_items(const std::set<std::string>& folders) {
  std::vector<Item> items;
  for (const auto& folder : folders) items.push_back({.entry = {.path = folder, .kind = Kind::folder}});
  return items;
}

}  // namespace envship::output
