#include "environment/item.hpp"

#include <algorithm>

namespace envship {

Item Item::with_text(std::string path, std::string text, bundle::Kind kind) {
  Item item{.entry = {.path = std::move(path), .kind = kind}};
  item.set_text(std::move(text));
  return item;
}

void Item::set_text(std::string text) {
  entry.size = text.size();
  source.clear();
  hash.clear();
  patches = {{0, std::move(text)}};
}

void Item::read(std::uint64_t offset, std::span<char> buffer) const {
  if (!source.empty()) {
    const Fd file(source);
    file.read(source_offset + offset, buffer);
    if (source_time != 0 && modification_time(file.status()) != source_time) {
      throw Error("{} changed while it was being packed", source).hint("run the command again");
    }
  }
  for (const Patch& patch : patches) {
    const std::uint64_t begin = std::max(offset, patch.offset);
    const std::uint64_t end = std::min(offset + buffer.size(), patch.offset + patch.bytes.size());
    if (begin < end) patch.bytes.copy(&buffer[begin - offset], end - begin, begin - patch.offset);
  }
}

std::string Item::content() const {
  std::string bytes(entry.size, '\0');
  read(0, bytes);
  return bytes;
}

std::int64_t modification_time(const struct stat& status) {
  return static_cast<std::int64_t>((static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000) +
                                   status.st_mtim.tv_nsec);
}

}  // namespace envship
