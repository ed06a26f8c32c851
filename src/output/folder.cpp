// A plain folder, and a squashfs image of one.
#include <unistd.h>

#include "base/parallel.hpp"
#include "base/process.hpp"
#include "cache/cache.hpp"
#include "output/tar.hpp"
#include "output/writers.hpp"

namespace envship::output {
namespace {

Strings squashfs_compression(std::optional<int> level) {
  if (level == 0) return split("-noI -noD -noF -noX");
  if (level == 9) return split("-comp xz");
  return split(std::format("-comp zstd -Xcompression-level {}", level.value_or(3)));
}

}  // namespace

using bundle::Kind;

void write_folder(std::span<const Item> items, const fs::path& folder) {
  make_folders(folder);
  for (const Item& item : items) {
    if (item.entry.kind != Kind::folder) continue;
    make_folders(folder / item.entry.path);
    chmod((folder / item.entry.path).c_str(), 0755);
  }
  chmod(folder.c_str(), 0755);
  constexpr std::size_t batch = 1024;  // Threads that create files in one folder would queue for its lock.
  parallel_for((items.size() + batch - 1) / batch, [&](std::size_t number) {
    for (const Item& item : items | std::views::drop(number * batch) | std::views::take(batch)) {
      const fs::path path = folder / item.entry.path;
      if (item.entry.kind == Kind::link && symlink(item.entry.target.c_str(), path.c_str()) != 0)
        throw Error::from_errno("create", path);
      if (!item.entry.has_content()) continue;
      // O_EXCL, because a disk that ignores letter case would merge two files without a word.
      const Fd file(path, O_WRONLY | O_CREAT | O_EXCL);
      fchmod(file.get(), archive_mode(item.entry.kind));
      for (std::uint64_t offset = 0; offset < item.entry.size; offset += bundle::chunk_size) {
        const auto buffer =
            bundle::chunk_buffer<bundle::Plain>().first(std::min(bundle::chunk_size, item.entry.size - offset));
        item.read(offset, buffer);
        file.write(std::string_view(buffer));
      }
    }
  });
}

void write_squashfs(std::span<const Item> items, const std::string& root, std::optional<int> level,
                    const fs::path& file) {
  if (!find_program("mksquashfs"))
    throw Error("writing squashfs needs mksquashfs, which is not on PATH").hint("install squashfs-tools");
  const fs::path tree = cache::scratch().fresh();
  write_folder(items, tree / root);
  const std::string time = std::to_string(archive_time);
  // The search for duplicates compares every pair of files of one size, which for many small files takes minutes.
  Command command{.arguments = {"mksquashfs", tree, file, "-noappend", "-no-duplicates", "-no-progress", "-all-root",
                                "-no-xattrs", "-mem", "128M", "-mkfs-time", time, "-all-time", time, "-processors",
                                std::to_string(thread_count())},
                  .variables = {{"SOURCE_DATE_EPOCH", std::nullopt}}};
  command.arguments.append_range(squashfs_compression(level));
  run_or_throw(command, "write the squashfs image");
}

}  // namespace envship::output
