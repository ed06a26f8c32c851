#include "output/tar_gz.hpp"

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "cache/cache.hpp"
#include "output/deflate.hpp"
#include "output/launch_files.hpp"
#include "output/tar.hpp"

namespace envship::output {
namespace {

struct Run {
  Crc plain;
  Crc packed;
};

Run write_run(std::span<const Item> items, const GzipSettings& settings, const Fd& to) {
  const TarStream tar(items, settings.root);
  Run run;
  parallel_in_order(tar.chunk_count(), [&](std::size_t i, const InOrder& in_order) {
    const std::string_view plain = tar.chunk(i);
    const std::string_view packed = deflate_run(plain, bundle::chunk_buffer<bundle::Packed>(), settings.level);
    const Run part{Crc::of(plain), Crc::of(packed)};
    in_order([&] {
      to.write(packed);
      run.plain += part.plain;
      run.packed += part.packed;
    });
  });
  return run;
}

/// Folders are shared between packages, so a run only lists them, and the archive opens with each of them once.
Json write_package(const Contents& contents, const GzipSettings& settings, const Fd& to) {
  std::set<std::string> folders;
  for (const Item& item : contents.items)
    folders.insert(settings.root + std::string(bundle::parent_of(item.entry.path)));
  const Run run = write_run(contents.items, settings, to);
  return {{"crc", run.plain.value},
          {"size", run.plain.size},
          {"packed_crc", run.packed.value},
          {"folders", folders},
          {"embedded", embedded_prefixes(contents.items)}};
}

/// gzip's own check would find damage too, but only on the nodes.
void copy_run(const Encoded& run, const Fd& to, std::uint64_t offset) {
  const Fd from(run.file);
  Crc crc;
  for (const std::uint64_t size = from.size(); crc.size < size;) {
    throw_if_interrupted();
    const auto buffer = bundle::chunk_buffer<bundle::Packed>().first(std::min<std::uint64_t>(size - crc.size, 1 << 18));
    from.read(crc.size, buffer);
    to.write(offset + crc.size, std::string_view(buffer));
    crc += Crc::of(std::string_view(buffer));
  }
  if (crc.value != run.facts.at("packed_crc"))
    throw Damaged(Error("the cached package {} is damaged", run.file), run.file);
}

}  // namespace

Encoding as_deflate_run(const GzipSettings& settings) {
  return {key_of(deflate_edition, settings.root, settings.level.value_or(-1)),
          [settings](const Contents& contents, const Fd& to) { return write_package(contents, settings, to); }};
}

Encoded deflate_items(std::vector<Item> items, const GzipSettings& settings) {
  const fs::path file = cache::scratch().fresh();
  return {.file = file, .facts = write_package({.items = std::move(items)}, settings, Fd::create(file))};
}

void join_runs(std::span<const Encoded> runs, const Fd& to, bool with_top_folders) {
  std::set<std::string> folders;
  for (const Encoded& run : runs) {
    for (const Json& folder : run.facts.at("folders"))
      add_folders(folders, trim(folder.get_ref<const std::string&>(), "/"));
  }
  if (!with_top_folders) std::erase_if(folders, [](const std::string& folder) { return !folder.contains('/'); });
  to.write({"\x1f\x8b\x08\0\0\0\0\0\0\x03", 10});
  Crc crc = write_run(folder_items(folders), {}, to).plain;
  std::uint64_t end = to.size();
  std::vector<std::uint64_t> offsets;
  for (const Encoded& run : runs) {
    offsets.push_back(std::exchange(end, end + fs::file_size(run.file)));
    crc += {run.facts.at("crc"), run.facts.at("size")};
  }
  parallel_for(runs.size(), [&](std::size_t i) { copy_run(runs[i], to, offsets[i]); });
  const std::string zeros(tar_end_size, '\0');
  crc += Crc::of(zeros);
  const std::array<std::uint32_t, 2> trailer{crc.value, static_cast<std::uint32_t>(crc.size)};
  std::string tail(deflate_run(zeros, bundle::chunk_buffer<bundle::Packed>(), {}));
  to.write(end, tail.append(deflate_end).append(reinterpret_cast<const char*>(trailer.data()), sizeof trailer));
}

}  // namespace envship::output
