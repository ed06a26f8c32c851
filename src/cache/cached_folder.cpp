#include "cache/cached_folder.hpp"

#include <unistd.h>

#include <mutex>
#include <set>

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/walk.hpp"
#include "cache/layout.hpp"

namespace envship::cache {
namespace {

constexpr std::string_view files_name = "files";
constexpr std::string_view list_name = "checksums";

struct Verified {
  std::mutex mutex;
  std::set<fs::path> items;
};

Verified& verified() {
  static Verified instance;
  return instance;
}

std::string checksum_of(const fs::path& path) {
  if (const Fd file = Fd::try_open(path, O_RDONLY | O_NOFOLLOW)) return to_hex(fast_hash(file));
  std::error_code gone;
  return key_of(fs::read_symlink(path, gone).native());
}

void write_checksums(const fs::path& item) {
  std::vector<Found> scan = walk(item / files_name);
  std::erase_if(scan, [](const Found& found) { return !S_ISREG(found.mode) && !S_ISLNK(found.mode); });
  const Strings entries = parallel_map(
      scan, [&](const Found& found) { return checksum_of(item / files_name / found.path) + " " + found.path; });
  write_file(item / list_name, entries | std::views::join_with('\0') | std::ranges::to<std::string>());
  const std::scoped_lock lock(verified().mutex);
  verified().items.insert(item);
}

void compare_checksums(const fs::path& item, const std::string& list) {
  const auto entries = list | std::views::split('\0') | std::ranges::to<Strings>();
  parallel_for(entries.size(), [&](std::size_t i) {
    const auto [checksum, name] = cut(entries[i], " ");
    const fs::path path = item / files_name / name;
    if (checksum_of(path) == checksum) return;
    // Python rewrites its bytecode, and does without it.
    if (!name.contains("__pycache__/")) throw Damaged(Error("the cached file {} is damaged", path), item / list_name);
    unlink(path.c_str());
  });
}

}  // namespace

std::optional<fs::path> known_folder(const std::string& key) {
  // Discarding takes only the list away, because a running job may still use the files.
  const auto name = recall(key);
  if (!name || !fs::exists(item(name->get<std::string>()) / list_name)) return std::nullopt;
  return item(name->get<std::string>()) / files_name;
}

fs::path folder_for(const std::string& key, std::string_view stem, const std::function<void(const fs::path&)>& make) {
  if (const auto known = known_folder(key)) return *known;
  const Fd making = lock_key(key);
  if (const auto known = known_folder(key)) return *known;
  // A new name each time, because a running job may still use the folder that this one replaces.
  const std::string name = std::format("{}-{:.12}", stem, key_of(key, scratch().fresh().native()));
  try {
    make_folders(item(name));
    make(item(name) / files_name);
    write_checksums(item(name));
    note_growth(item(name));
    remember(key, name, name);
  } catch (...) {
    remove_tree(item(name));
    throw;
  }
  return item(name) / files_name;
}

void verify_folder_of(const fs::path& path) {
  const fs::path items = root() / "items";
  if (!is_inside(path, items)) return;
  const fs::path top = items / *path.lexically_relative(items).begin();
  const std::scoped_lock lock(verified().mutex);
  if (verified().items.contains(top)) return;
  const auto list = try_read_file(top / list_name);
  if (!list) throw Error("{} was found damaged by another build", top).hint("run the command again");
  compare_checksums(top, *list);
  verified().items.insert(top);
}

}  // namespace envship::cache
