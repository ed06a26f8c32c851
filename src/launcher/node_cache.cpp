#include "launcher/node_cache.hpp"

#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdio>

#include "base/text.hpp"
#include "launcher/tree.hpp"

namespace envship::launcher {
namespace {

constexpr std::uint64_t default_limit_mb = 10'000;

struct Place {
  fs::path folder;
  bool is_container = false;  ///< Spark removes this folder afterwards, so it must stay writable.
};

Place place_in(const fs::path& parent, bool is_container = false) {
  return {full_path(parent) / std::format("envship-{}", geteuid()), is_container};
}

std::vector<Place> places() {
  std::vector<Place> result;
  if (const auto chosen = variable("ENVSHIP_NODE_CACHE")) {
    result.push_back(place_in(*chosen));
  } else {
    result = {place_in("/var/tmp"), place_in(variable("TMPDIR").value_or("/tmp"))};
  }
  std::error_code removed;
  if (const fs::path here = fs::current_path(removed); !removed) result.push_back(place_in(here, true));
  return result;
}

/// Whoever could write to the cache could run code as this user.
bool only_we_can_write(const fs::path& folder) {
  struct stat status{};
  return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & 022) == 0;
}

void claim(const fs::path& folder) {
  make_folders(folder.parent_path());
  make_folders(folder, 0700);
  if (!only_we_can_write(folder)) throw Error("it belongs to another user, or others can write to it");
}

/// A lock on a file that eviction may remove: only the file that is still at the path counts.
Fd lock_file(const fs::path& path, int operation) {
  while (true) {
    Fd file(path, O_RDWR | O_CREAT, 0600);
    if (!file.lock(operation)) return {};
    if (file.status().st_nlink > 0) return file;
  }
}

fs::path use_lock_of(const Tree& tree) { return tree.path().native() + ".use"; }
fs::path build_lock_of(const Tree& tree) { return tree.path().native() + ".build"; }

/// Marks the tree as just used, and carries the lock across exec, clear of the numbers that programs count on.
void keep_in_use(const Fd& lock) {
  futimens(lock.get(), nullptr);
  if (fcntl(lock.get(), F_DUPFD, 220) < 0) std::ignore = fcntl(lock.get(), F_DUPFD, 10);
}

std::vector<Tree> trees_by_last_use(const fs::path& folder) {
  std::vector<std::pair<fs::file_time_type, fs::path>> dated;
  for (const fs::path& path : list_folder(folder)) {
    std::error_code unused;
    if (path.filename().native().size() == 32)
      dated.emplace_back(fs::last_write_time(use_lock_of(Tree(path)), unused), path);
  }
  std::ranges::sort(dated);
  return dated | std::views::values | std::ranges::to<std::vector<Tree>>();
}

struct statvfs disk_of(const fs::path& folder) {
  struct statvfs disk{};
  if (statvfs(folder.c_str(), &disk) != 0) throw Error::from_errno("examine", folder);
  return disk;
}

std::uint64_t free_space(const fs::path& folder) {
  const auto disk = disk_of(folder);
  return disk.f_bavail * disk.f_frsize;
}

/// Removes the longest-unused trees until `enough` says so. Trees in use stay.
void evict(const fs::path& folder, const std::function<bool(std::uint64_t cached)>& enough) {
  const std::vector<Tree> trees = trees_by_last_use(folder);
  std::uint64_t cached = std::ranges::fold_left(trees | std::views::transform(&Tree::size), 0ULL, std::plus());
  for (const Tree& tree : trees) {
    if (enough(cached)) return;
    const Fd unused = lock_file(use_lock_of(tree), LOCK_EX | LOCK_NB);
    if (!unused) continue;
    cached -= std::min(cached, tree.size());
    unlink((tree.path() / ".envship/canary").c_str());  // A removal that is killed halfway leaves nothing trusted.
    for (const fs::path& path : {tree.path(), build_lock_of(tree), use_lock_of(tree)}) remove_tree(path);
  }
}

void make_room(const fs::path& folder, std::span<const bundle::LayerRef> layers) {
  std::uint64_t needed = 0;
  for (const auto& layer : layers) needed += layer.unpacked_size + (layer.files * 2048);  // Half a block for each file.
  const auto disk = disk_of(folder);
  if (needed < disk.f_blocks * disk.f_frsize)
    evict(folder, [&](std::uint64_t) { return free_space(folder) >= needed; });
  if (free_space(folder) < needed) {
    throw Error("it has {} free, and {} are needed", human_size(free_space(folder)), human_size(needed));
  }
}

fs::path build_in(const Place& place, std::span<const bundle::LayerRef> refs, Bytecode bytecode, const OpenLayers& open,
                  bool& opened) {
  claim(place.folder);
  if ((disk_of(place.folder).f_flag & ST_NOEXEC) != 0) throw Error("its mount forbids running programs (noexec)");
  const Tree tree(place.folder / Tree::name_for(refs));
  const Fd in_use = lock_file(use_lock_of(tree), LOCK_SH);
  const Fd building = lock_file(build_lock_of(tree), LOCK_EX);
  if (!tree.is_intact()) {
    make_room(place.folder, refs);
    opened = true;
    tree.build(open(), trees_by_last_use(place.folder), !place.is_container, bytecode);
    const auto limit_mb = to_number(variable("ENVSHIP_NODE_CACHE_MB").value_or("")).value_or(default_limit_mb);
    evict(place.folder, [&](std::uint64_t cached) { return cached <= limit_mb * 1'000'000; });
  }
  keep_in_use(in_use);
  return tree.path();
}

std::optional<fs::path> find_in(const Place& place, const std::string& name) {
  const Tree tree(place.folder / name);
  if (!only_we_can_write(place.folder) || access(tree.path().c_str(), F_OK) != 0) return std::nullopt;
  // Nothing evicts from a read-only cache, so it needs no lock.
  const bool writable = access(place.folder.c_str(), W_OK) == 0;
  const Fd in_use = writable ? lock_file(use_lock_of(tree), LOCK_SH) : Fd();
  if (!tree.is_intact()) return std::nullopt;
  keep_in_use(in_use);
  return tree.path();
}

}  // namespace

fs::path obtain_tree(std::span<const bundle::LayerRef> layers, Bytecode bytecode, const OpenLayers& open) {
  const std::vector<Place> candidates = places();
  for (const Place& place : candidates) {
    if (const auto tree = find_in(place, Tree::name_for(layers))) return *tree;
  }
  std::string refusals;
  for (const Place& place : candidates) {
    bool opened = false;
    try {
      const fs::path tree = build_in(place, layers, bytecode, open, opened);
      if (place.is_container) std::fprintf(stderr, "envship: no lasting cache on this node:%s\n", refusals.c_str());
      return tree;
    } catch (const Error& error) {
      // A fault in the layers would be the same in any other folder.
      if (opened && error.code() != ENOSPC && error.code() != EDQUOT && error.code() != EROFS) throw;
      refusals += std::format("\n  {}: {}", place.folder, error.what());
    }
  }
  throw Error("no folder on this node can hold the environment:{}", refusals)
      .hint("set ENVSHIP_NODE_CACHE to a writable folder with room, on a mount that allows programs");
}

std::optional<fs::path> scratch_folder() {
  // YARN and Kubernetes give each container local folders, which they clear away.
  const Strings local =
      split(variable("LOCAL_DIRS").or_else([] { return variable("SPARK_LOCAL_DIRS"); }).value_or(""), ",");
  std::vector<Place> candidates = places();
  if (!local.empty()) candidates.insert(candidates.begin(), place_in(local.front()));
  for (const Place& place : candidates) {
    try {
      claim(place.folder);
      make_folders(place.folder / "home", 0700);
      return place.folder / "home";
    } catch (const Error&) {
      continue;
    }
  }
  return std::nullopt;
}

}  // namespace envship::launcher
