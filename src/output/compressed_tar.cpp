#include <archive.h>
#include <archive_entry.h>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "output/tar.hpp"
#include "output/writers.hpp"

namespace envship::output {

void write_tar(std::span<const Item> items, const std::string& root, const std::string& filter,
               std::optional<int> level, const Fd& to) {
  const std::unique_ptr<archive, decltype(&archive_free)> out(archive_write_new(), archive_free);
  const auto check = [&](std::int64_t status) {
    errno = archive_errno(out.get());
    if (status < 0)
      throw errno > 0 ? Error::from_errno("write", to.path())
                      : Error("cannot compress: {}", archive_error_string(out.get()));
  };
  if (!filter.empty()) check(archive_write_add_filter_by_name(out.get(), filter.c_str()));
  // xz needs over 100 MB for each thread at its usual level 6. With two threads or more, the bytes are the same.
  const int threads = std::clamp(thread_count(), 2, filter == "xz" ? 2 : 4);
  if (!filter.empty())
    check(archive_write_set_options(out.get(), std::format("compression-level={}", level.value_or(3)).c_str()));
  if (one_of(filter, {"xz", "zstd"}))
    check(archive_write_set_options(out.get(), std::format("threads={}", threads).c_str()));
  check(archive_write_set_format_raw(out.get()));
  archive_write_set_bytes_per_block(out.get(), 1 << 20);
  archive_write_set_bytes_in_last_block(out.get(), 1);
  check(archive_write_open_fd(out.get(), to.get()));
  const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> stream(archive_entry_new(), archive_entry_free);
  archive_entry_set_filetype(stream.get(), AE_IFREG);
  check(archive_write_header(out.get(), stream.get()));

  const auto write = [&](std::string_view bytes) { check(archive_write_data(out.get(), bytes.data(), bytes.size())); };
  const TarStream tar(items, root);
  parallel_in_order(tar.chunk_count(), [&](std::size_t i, const InOrder& in_order) {
    const std::string_view chunk = tar.chunk(i);
    in_order([&] { write(chunk); });
  });
  write(std::string(tar_end_size, '\0'));
  check(archive_write_close(out.get()));
}

}  // namespace envship::output
