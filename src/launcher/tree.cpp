#include "launcher/tree.hpp"

#include <unistd.h>

#include <array>
#include <ctime>
#include <set>

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/walk.hpp"
#include "bundle/extract.hpp"

namespace envship::launcher {
namespace {

// Every start must cost next to nothing, so it cannot look at every file. It looks at two things instead.
//
// The canary is older than any other file of the tree by every time stamp, and is never read. A cleaner that
// removes files by age cannot take one without taking it. The census holds the change times of the uppermost
// folders, which catch a removal by hand.
constexpr const char* canary = ".envship/canary";
constexpr const char* census = ".envship/census";
/// When the files were last counted. That is done again in each hour, for deeper removals, and after each boot:
/// nothing is flushed, so a crash can leave files empty.
constexpr const char* counted = ".envship/counted";
constexpr const char* totals = ".envship/totals";
constexpr const char* lendable = ".envship/layers";
constexpr std::size_t census_size = 600;  // About a millisecond of stat calls.

std::string boot_and_hour() {
  return try_read_file("/proc/sys/kernel/random/boot_id").value_or("") + std::to_string(std::time(nullptr) / 3600);
}

std::int64_t modified(const Fd& root, const char* folder) {
  struct stat status{};
  if (fstatat(root.get(), folder, &status, AT_SYMLINK_NOFOLLOW) != 0) return -1;
  return status.st_mtim.tv_sec;
}

/// Folders are dated to this second, so that any later change shows, however soon it comes.
constexpr std::int64_t folder_time = 1'000'000'000;

void date_folder(const Fd& root, const std::string& folder) {
  const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {folder_time, 0}}};
  utimensat(root.get(), folder.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

/// The number and total size of the files. Bytecode does not count: root's Python adds some, and it can be lost.
std::string count_files(const fs::path& tree) {
  std::uint64_t count = 0;
  std::uint64_t size = 0;
  for (const Found& found : walk(tree, [](auto, auto name) { return one_of(name, {".envship", "__pycache__"}); })) {
    count += S_ISDIR(found.mode) ? 0 : 1;
    size += found.size;
  }
  return std::format("{} {}", count, size);
}

/// They are not among the extracted folders, and so stay writable.
void make_bytecode_folders(const Fd& root, std::span<const bundle::Layer> layers) {
  std::set<fs::path> folders;
  for (const bundle::Layer& layer : layers) {
    for (const bundle::Entry& entry : layer.index().entries) {
      if (entry.path.ends_with(".py")) folders.emplace(bundle::parent_of(entry.path));
    }
  }
  for (const fs::path& folder : folders) mkdirat(root.get(), (folder / "__pycache__").c_str(), 0755);
}

}  // namespace

std::string Tree::name_for(std::span<const bundle::LayerRef> layers) {
  Sha256 hash;
  for (const auto& layer : layers) hash.add(layer.sha256);
  return to_hex(hash.digest()).substr(0, 32);
}

bool Tree::is_intact() const {
  const Fd root = Fd::try_open(path_, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  const auto folders = try_read_file(path_ / census);
  if (!root || !folders || faccessat(root.get(), canary, F_OK, 0) != 0) return false;
  Strings changed = split(*folders, "\n");
  std::erase_if(changed, [&](const std::string& folder) { return modified(root, folder.c_str()) == folder_time; });
  if (changed.empty() && try_read_file(path_ / counted) == boot_and_hour()) return true;

  try {
    if (count_files(path_) != try_read_file(path_ / totals)) return false;
    for (const auto& folder : changed) date_folder(root, folder);
    write_file(path_ / counted, boot_and_hour());
  } catch (const Error& error) {
    return error.code() == EROFS;
  }
  return true;
}

std::uint64_t Tree::size() const {
  return to_number(cut(try_read_file(path_ / totals).value_or(""), " ").second).value_or(0);
}

bool Tree::can_lend(const bundle::LayerRef& layer) const {
  return try_read_file(path_ / lendable).value_or("").contains(layer.sha256);
}

void Tree::build(std::span<const bundle::Layer> layers, std::span<const Tree> others, bool read_only,
                 Bytecode bytecode) const {
  const TempFolder staging(path_.parent_path());
  bundle::Extraction where{.folder = staging.path() / "tree", .prefix = path_};
  make_folders(where.folder / ".envship", 0755);
  const Fd root(where.folder, O_RDONLY | O_DIRECTORY);
  const std::array<timespec, 2> long_ago{{{1, 0}, {1, 0}}};
  futimens(Fd::create(where.folder / canary).get(), long_ago.data());

  for (const bundle::Layer& layer : layers) {
    const auto donor = std::ranges::find_if(others, [&](const Tree& other) { return other.can_lend(layer.ref()); });
    where.donors.push_back(donor == others.end() ? fs::path() : donor->path());
  }
  bundle::Extracted extracted = bundle::extract(layers, where);

  if (bytecode == Bytecode::made_here) make_bytecode_folders(root, layers);

  Strings whole;
  for (const auto& [layer, is_whole] : std::views::zip(layers, extracted.whole)) {
    if (is_whole) whole.push_back(layer.ref().sha256);
  }
  Strings watched{"."};
  for (const std::string& folder : extracted.folders) {
    const bool holds_code =
        !contains_any(folder, {"__pycache__", "\n", "/tests"}) && !starts_with_any(folder, {"include/", "share/"});
    if (holds_code && watched.size() < census_size) watched.push_back(folder);
  }
  write_file(where.folder / lendable, join(whole, "\n"));
  write_file(where.folder / totals, std::format("{} {}", extracted.files, extracted.size));
  write_file(where.folder / counted, boot_and_hour());
  write_file(where.folder / census, join(watched, "\n"));
  if (read_only) {
    parallel_for(extracted.folders.size(),
                 [&](auto i) { fchmodat(root.get(), extracted.folders[i].c_str(), 0555, 0); });
  }
  for (const auto& folder : watched) date_folder(root, folder);
  chmod(path_.c_str(), 0755);  // Moving a folder needs the right to write to it.
  move_into_place(where.folder, path_);
  if (read_only) fchmod(root.get(), 0555);
}

}  // namespace envship::launcher
