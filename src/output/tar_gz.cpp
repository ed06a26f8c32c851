#include "output/tar_gz.hpp"

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "environment/cache.hpp"
#include "output/deflate.hpp"
#include "output/support.hpp"
#include "output/tar.hpp"

namespace envship::output {
namespace {

Crc write_run(std::span<const Item> items, const GzipSettings& settings, const Fd& to) {
  const TarStream tar(items, settings.root);
  Crc total;
  parallel_in_order(tar.chunk_count(), [&](std::size_t i, const InOrder& in_order) {
    const std::string_view plain = tar.chunk(i);
    const Crc crc = Crc::of(plain);
    const std::string_view packed = deflate_run(plain, bundle::chunk_buffer<bundle::Packed>(), settings.level);
    in_order([&] {
      to.write(packed);
      total += crc;
    });
  });
  return total;
}

/// Folders are shared between packages, so a run only lists them, and the archive opens with each of them once.
Json write_package(const Contents& contents, const GzipSettings& settings, const Fd& to) {
  std::set<std::string> folders;
  for (const Item& item : contents.items)
    folders.insert(settings.root + std::string(bundle::parent_of(item.entry.path)));
  const Crc crc = write_run(contents.items, settings, to);
  return {
      {"crc", crc.value}, {"size", crc.size}, {"folders", folders}, {"embedded", embedded_prefixes(contents.items)}};
}

}  // namespace

Encoding as_deflate_run(const GzipSettings& settings) {
  return {key_of("deflate", settings.root, settings.level.value_or(-1)),
          [settings](const Contents& contents, const Fd& to) { return write_package(contents, settings, to); }};
}

Encoded deflate_items(std::vector<Item> items, const GzipSettings& settings) {
  const fs::path file = cache::scratch().fresh();
  return {.file = file, .facts = write_package({.items = std::move(items)}, settings, Fd::create(file))};
}

void join_runs(std::span<const Encoded> runs, const Fd& to) {
  std::set<std::string> folders;
  for (const Encoded& run : runs) {
    for (const Json& folder : run.facts.at("folders"))
      add_folders(folders, trim(folder.get_ref<const std::string&>(), "/"));
  }
  to.write({"\x1f\x8b\x08\0\0\0\0\0\0\x03", 10});
  Crc crc = write_run(folder_items(folders), {}, to);
  std::uint64_t end = to.size();
  for (const Encoded& run : runs) {
    throw_if_interrupted();
    const Fd from(run.file);
    to.copy(std::exchange(end, end + from.size()), from, 0, from.size());
    crc += {run.facts.at("crc"), run.facts.at("size")};
  }
  const std::string zeros(tar_end_size, '\0');
  crc += Crc::of(zeros);
  const std::array<std::uint32_t, 2> trailer{crc.value, static_cast<std::uint32_t>(crc.size)};
  std::string tail(deflate_run(zeros, bundle::chunk_buffer<bundle::Packed>(), {}));
  to.write(end, tail.append(deflate_end).append(reinterpret_cast<const char*>(trailer.data()), sizeof trailer));
}

}  // namespace envship::output
