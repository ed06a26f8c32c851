#include "launcher/node_cache.hpp"

#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdio>
#include <memory>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "launcher/tree_use.hpp"

namespace envship::launcher {
namespace {

constexpr std::uint64_t default_limit_mb = 10'000;
/// Of one environment, while jobs that have each written into theirs are running.
constexpr int most_copies = 16;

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

/// The outermost first.
std::vector<fs::path> missing_folders(fs::path folder) {
  std::vector<fs::path> missing;
  for (; access(folder.c_str(), F_OK) != 0 && folder.has_relative_path(); folder = folder.parent_path())
    missing.insert(missing.begin(), folder);
  return missing;
}

void claim(const fs::path& folder) {
  // Each user has a folder in the one that was named, so the first of them makes it as /tmp is made.
  for (const fs::path& above : missing_folders(folder.parent_path())) {
    if (mkdir(above.c_str(), 0700) == 0) chmod(above.c_str(), above == folder.parent_path() ? 01777 : 0755);
  }
  make_folders(folder, 0700);
  if (!only_we_can_write(folder)) throw Error("it belongs to another user, or others can write to it");
}

std::vector<Tree> trees_by_last_use(const fs::path& folder) {
  std::vector<std::pair<fs::file_time_type, fs::path>> dated;
  for (const fs::path& path : list_folder(folder)) {
    std::error_code unused;
    if (Tree::is_name(path.filename().native()))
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
    const Fd unused = lock_if_unused(tree);
    if (!unused) continue;
    cached -= std::min(cached, tree.size());
    tree.remove();
    remove_tree(use_lock_of(tree));
  }
}

void make_room(const Place& place, std::span<const bundle::LayerRef> layers) {
  const fs::path& folder = place.folder;
  const std::uint64_t disk_size = disk_of(folder).f_blocks * disk_of(folder).f_frsize;
  // A cache that lasts must not be what fills the node's disk.
  const std::uint64_t reserve = place.is_container ? 0 : std::min<std::uint64_t>(disk_size / 20, 2'000'000'000);
  std::uint64_t needed = reserve;
  for (const auto& layer : layers) needed += layer.unpacked_size + (layer.files * 2048);  // Half a block for each file.
  if (needed < disk_size) evict(folder, [&](std::uint64_t) { return free_space(folder) >= needed; });
  if (free_space(folder) < needed) {
    throw Error("it has {} free, and {} are needed, with {} to spare", human_size(free_space(folder)),
                human_size(needed - reserve), human_size(reserve));
  }
}

/// Spark makes a secret for each driver, and for each executor's workers, which their children inherit.
std::string this_job() {
  const auto secret =
      variable("PYTHON_WORKER_FACTORY_SECRET").or_else([] { return variable("PYSPARK_GATEWAY_SECRET"); });
  return secret ? sha256_hex(*secret).substr(0, 32) : "";
}

/// The copies of some layers in one place.
class Shelf {
 public:
  Shelf(Place place, std::span<const bundle::LayerRef> layers) : place_(std::move(place)), layers_(layers) {
    for (int copy = 0; copy < most_copies; ++copy) copies_.emplace_back(place_.folder / Tree::name_for(layers, copy));
  }

  [[nodiscard]] std::optional<fs::path> find() const {
    if (!only_we_can_write(place_.folder)) return std::nullopt;
    for (const Tree& tree : copies_) {
      if (tree.has_served(job_) && take_if(tree, &Tree::has_served)) return tree.path();
    }
    for (const Tree& tree : copies_) {
      if (access(tree.path().c_str(), F_OK) == 0 && take_if(tree, &Tree::is_intact)) return tree.path();
    }
    return std::nullopt;
  }

  /// Sets `opened` once the layers are being read.
  [[nodiscard]] fs::path build(Bytecode bytecode, const OpenLayers& open, bool& opened) const {
    claim(place_.folder);
    if ((disk_of(place_.folder).f_flag & ST_NOEXEC) != 0) throw Error("its mount forbids running programs (noexec)");
    const fs::path turn = copies_.front().path().native() + ".build";
    const Fd building = lock_file(turn, LOCK_EX);
    const std::unique_ptr<const char, int (*)(const char*)> remover(turn.c_str(), unlink);
    if (const auto made_meanwhile = find()) return *made_meanwhile;
    make_room(place_, layers_);
    for (const Tree& tree : copies_) {
      const Fd lock = lock_if_unused(tree);
      if (!lock) continue;
      opened = true;
      tree.build(open(), !place_.is_container, bytecode);
      lock.lock(LOCK_SH);
      tree.serve(job_);
      keep_in_use(tree, lock);
      const auto limit_mb = to_number(variable("ENVSHIP_NODE_CACHE_MB").value_or("")).value_or(default_limit_mb);
      evict(place_.folder, [&](std::uint64_t cached) { return cached <= limit_mb * 1'000'000; });
      return tree.path();
    }
    throw Error("running jobs have written into all its {} copies of this environment", most_copies);
  }

 private:
  /// Asks under the tree's lock, so that the answer stays true.
  [[nodiscard]] bool take_if(const Tree& tree, bool (Tree::*is_fit)(const std::string&) const) const {
    // Nothing evicts from a read-only cache, so it needs no lock.
    const bool writable = access(place_.folder.c_str(), W_OK) == 0;
    const Fd in_use = writable ? lock_file(use_lock_of(tree), LOCK_SH) : Fd();
    if (!(tree.*is_fit)(job_)) return false;
    tree.serve(job_);
    keep_in_use(tree, in_use);
    return true;
  }

  Place place_;
  std::span<const bundle::LayerRef> layers_;
  std::vector<Tree> copies_;
  std::string job_ = this_job();
};

}  // namespace

fs::path obtain_tree(std::span<const bundle::LayerRef> layers, Bytecode bytecode, const OpenLayers& open) {
  const std::vector<Place> candidates = places();
  for (const Place& place : candidates) {
    if (const auto tree = Shelf(place, layers).find()) return *tree;
  }
  std::string refusals;
  for (const Place& place : candidates) {
    bool opened = false;
    try {
      const fs::path tree = Shelf(place, layers).build(bytecode, open, opened);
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
