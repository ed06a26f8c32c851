#include "installed/unarchive.hpp"

#include <archive.h>
#include <archive_entry.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "bundle/entry.hpp"

namespace envship::installed {
namespace {

using Archive = std::unique_ptr<struct archive, decltype(&archive_free)>;

std::string inner_path(const char* name, const fs::path& archive) {
  const std::string path(trim(fs::path(name == nullptr ? "/" : name).lexically_normal().native(), " "));
  const std::string_view bare = path.ends_with('/') ? std::string_view(path).substr(0, path.size() - 1) : path;
  if (bare != "." && !bundle::is_safe_path(bare))
    throw Error("{} holds the path {:?}, which leaves its folder", archive.filename(), path);
  return std::string(bare);
}

/// Gives the entry its place under `root`, and plain permissions. Returns false for one that is not to be extracted.
bool place_entry(archive_entry* entry, const fs::path& root, const fs::path& archive, const ArchiveLimits& limits) {
  const std::string path = inner_path(archive_entry_pathname(entry), archive);
  const auto type = archive_entry_filetype(entry);
  const char* hard_link = archive_entry_hardlink(entry);
  if (!limits.links && type == AE_IFLNK)
    throw Error("{} holds the link {:?}", archive.filename(), path).hint("pack the file itself");
  if (path == "." || (hard_link == nullptr && type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK)) return false;
  if (hard_link != nullptr) archive_entry_copy_hardlink(entry, (root / inner_path(hard_link, archive)).c_str());
  archive_entry_copy_pathname(entry, (root / path).c_str());
  archive_entry_set_perm(entry, type == AE_IFDIR || (archive_entry_perm(entry) & 0100) != 0 ? 0755 : 0644);
  return true;
}

}  // namespace

void unarchive(const fs::path& archive, const fs::path& folder, const ArchiveLimits& limits) {
  const Archive in(archive_read_new(), archive_free);
  const Archive out(archive_write_disk_new(), archive_free);
  const auto check = [&](std::int64_t status, const Archive& side) {
    if (status >= ARCHIVE_WARN) return status;
    const char* cause = archive_error_string(side.get());
    throw Error("cannot extract {}: {}", archive.filename(), cause == nullptr ? "it is damaged" : cause)
        .hint("copy or pack it again");
  };
  archive_read_support_filter_all(in.get());
  archive_read_support_format_tar(in.get());
  archive_read_support_format_zip_seekable(in.get());
  archive_write_disk_set_options(out.get(), ARCHIVE_EXTRACT_SECURE_SYMLINKS | ARCHIVE_EXTRACT_SECURE_NODOTDOT);
  check(archive_read_open_filename(in.get(), archive.c_str(), 1 << 16), in);
  make_folders(folder);
  const fs::path root = fs::canonical(folder);

  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
  const auto require_room = [&](std::uint64_t more) {
    if (files <= limits.files && more <= limits.bytes - bytes) return;
    throw TooLarge("{} expands to more than {} files or {}", archive.filename(), limits.files,
                   human_size(limits.bytes));
  };
  std::string buffer(1 << 18, '\0');
  for (archive_entry* entry = nullptr; check(archive_read_next_header(in.get(), &entry), in) != ARCHIVE_EOF;) {
    throw_if_interrupted();
    ++files;
    require_room(archive_entry_size(entry));
    if (!place_entry(entry, root, archive, limits)) continue;
    check(archive_write_header(out.get(), entry), out);
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    while (const std::int64_t size = check(archive_read_data(in.get(), buffer.data(), buffer.size()), in)) {
      if (size < 0) check(ARCHIVE_FATAL, in);
      require_room(size);
      bytes += size;
      if (archive_write_data(out.get(), buffer.data(), size) != size) check(ARCHIVE_FATAL, out);
    }
  }
  check(archive_write_close(out.get()), out);
}

}  // namespace envship::installed
