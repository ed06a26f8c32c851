#include "cache/pruning.hpp"

#include <sys/file.h>

#include <set>

#include "base/hash.hpp"
#include "base/report.hpp"
#include "cache/layout.hpp"

namespace envship::cache {
namespace {

using FileTime = fs::file_time_type;

constexpr std::uint64_t default_limit_mb = 5'000;
constexpr std::chrono::days hold_life(30);

FileTime time_now() { return FileTime::clock::now(); }

/// The released version wrote no mark, but it made this lock beside its folders.
bool is_cache(const fs::path& folder) {
  return fs::exists(folder / mark_name) || (fs::is_regular_file(folder / "gate") && is_folder(folder / "memos"));
}

/// Each of envship's names is a key, with words before it or one of its own suffixes after it.
bool is_own_name(const fs::path& path) {
  const auto [stem, suffix] = cut(path.filename().native(), ".");
  const std::string key = stem.substr(stem.rfind('-') + 1);
  // A cached folder's key is as short as a date with a time, so its contents must bear it out.
  const auto is_part = [](const fs::path& entry) { return one_of(entry.filename().native(), {"files", "checksums"}); };
  if (is_hex(key, 12)) return is_folder(path) && std::ranges::all_of(list_folder(path), is_part);
  return (is_hex(key, 32) || is_hex(key, 64)) &&
         one_of(suffix, {"", "lock", "layer", "blob", "bytecode", "facts", "run", "elf", "tar.gz"});
}

std::vector<fs::path> own_entries(const char* folder) {
  auto entries = list_folder(root() / folder);
  std::erase_if(entries, std::not_fn(is_own_name));
  return entries;
}

/// What micromamba and uv have downloaded for envship. The released version did not mark these, but in a folder of
/// envship's own name they are nobody else's.
std::vector<fs::path> downloads() {
  std::vector<fs::path> folders;
  for (const auto* tool : {"conda", "uv"}) {
    const bool is_marked = fs::exists(root() / std::format("{}-{}", mark_name, tool));
    if (is_marked || (root().filename() == "envship" && !fs::exists(root() / tool / "envs")))
      folders.push_back(root() / tool);
  }
  return folders;
}

/// What running processes need.
struct Claims {
  FileTime busy_since = FileTime::max();  ///< The start of the oldest that is building, and may need anything since.
  std::set<std::string> items;            ///< Of those that have finished building.
};

Claims claims_of_processes() {
  Claims claims;
  for (const auto& folder : list_folder(root() / "tmp")) {
    const Fd lock = Fd::try_open(folder / ".lock", O_RDWR);
    std::error_code gone;
    const auto started = fs::last_write_time(folder / ".lock", gone);
    if (!lock || gone || lock.lock(LOCK_EX | LOCK_NB)) continue;
    if (const auto uses = try_read_file(folder / uses_name)) {
      claims.items.insert_range(split(*uses, "\n"));
    } else {
      claims.busy_since = std::min(claims.busy_since, started);
    }
  }
  return claims;
}

struct Memo {
  fs::path path;
  FileTime used;
  std::string item;
  Strings held;

  [[nodiscard]] bool is_lasting() const { return path.filename().native().starts_with(lasting_mark); }
};

std::vector<Memo> all_memos() {
  std::vector<Memo> memos;
  for (const fs::path& path : own_entries("memos")) {
    std::error_code gone;
    Memo& memo = memos.emplace_back(path, fs::last_write_time(path, gone));
    const auto stored = read_memo(path);
    if (stored) memo.item = stored->at("item");
    if (stored && stored->at("value").contains("held items")) memo.held = stored->at("value")["held items"];
  }
  return memos;
}

class Pruner {
 public:
  explicit Pruner(bool dry_run) : dry_run_(dry_run) {}

  void spare_held_items() {
    for (const Memo& memo : memos_) {
      if (memo.used > time_now() - hold_life) claims_.items.insert_range(memo.held);
    }
  }

  /// The earliest time such that what has been used since takes no more than `bytes`, and how much there is in all.
  [[nodiscard]] std::pair<FileTime, std::uint64_t> cutoff_to_keep(std::uint64_t bytes) {
    std::ranges::sort(memos_, std::greater(), &Memo::used);
    std::set<std::string> counted{""};
    std::uint64_t size = 0;
    FileTime cutoff = FileTime::min();
    for (const Memo& memo : memos_) {
      if (counted.insert(memo.item).second) size += disk_size(item(memo.item));
      if (size > bytes) cutoff = std::max(cutoff, memo.used + FileTime::duration(1));
    }
    return {cutoff, size};
  }

  void remove_unused_since(FileTime cutoff, const std::function<bool(const Memo&)>& stays) {
    std::set<std::string> owned = claims_.items;
    for (const Memo& memo : memos_) {
      if (memo.used >= std::min(cutoff, claims_.busy_since) || stays(memo) || claims_.items.contains(memo.item)) {
        owned.insert(memo.item);
      } else {
        remove(memo.path);
      }
    }
    for (const fs::path& path : own_entries("items")) {
      // An item without a memo may be one that a running build is still making.
      struct stat status{};
      lstat(path.c_str(), &status);
      const auto made = std::chrono::file_clock::from_sys(std::chrono::system_clock::from_time_t(status.st_ctime + 1));
      if (owned.contains(path.filename()) || made >= claims_.busy_since) continue;
      ++removed_.items;
      remove(path);
    }
  }

  void remove_downloads() {
    if (claims_.busy_since == FileTime::max())
      std::ranges::for_each(downloads(), std::bind_front(&Pruner::remove, this));
  }

  [[nodiscard]] const Usage& removed() const { return removed_; }

 private:
  void remove(const fs::path& path) {
    removed_.bytes += disk_size(path);
    if (!dry_run_) remove_tree(path);
  }

  bool dry_run_;
  Fd alone_ = gate(LOCK_EX);
  Claims claims_ = claims_of_processes();
  std::vector<Memo> memos_ = all_memos();
  Usage removed_;
};

std::uint64_t size_of(const std::vector<fs::path>& paths) {
  return std::ranges::fold_left(paths | std::views::transform(disk_size), 0ULL, std::plus());
}

/// Counting takes a second, so it waits until the tally says that it is worth it. What is in use may exceed the limit.
bool is_due_for_trimming(std::uint64_t limit) {
  const Strings tally = split(try_read_file(root() / tally_name).value_or(""), "\n");
  if (tally.empty() || tally.front().starts_with('+')) return true;
  const std::uint64_t counted = to_number(tally.front()).value_or(0);
  std::uint64_t growth = 0;
  for (const std::string& line : tally | std::views::drop(1)) growth += to_number(line.substr(1)).value_or(0);
  return counted + growth > limit && (counted <= limit || growth > limit / 10);
}

}  // namespace

Usage usage() {
  const auto items = own_entries("items");
  return {items.size(), size_of(items) + size_of(own_entries("memos")) + size_of(downloads())};
}

Usage prune(std::optional<std::chrono::seconds> age, bool dry_run) {
  if (!is_cache(chosen_folder())) {
    report::note(std::format("There is no build cache in {}", chosen_folder()));
    return {};
  }
  Pruner pruner(dry_run);
  pruner.remove_unused_since(time_now() - age.value_or(std::chrono::seconds(0)),
                             [&](const Memo& memo) { return age && memo.is_lasting(); });
  if (!age) pruner.remove_downloads();
  if (dry_run) return pruner.removed();
  std::ignore = TempFolder(root() / "tmp");  // Making one clears away those that killed processes have left.
  remove_tree(root() / tally_name);
  return pruner.removed();
}

void trim_to_limit() {
  if (!has_grown()) return;
  const std::uint64_t limit =
      to_number(variable("ENVSHIP_CACHE_MB").value_or("")).value_or(default_limit_mb) * 1'000'000;
  if (!is_due_for_trimming(limit)) return;
  finish_building();
  Pruner pruner(false);
  pruner.spare_held_items();
  // Well below the limit, so that the next build does not have to trim again.
  const auto [cutoff, items] = pruner.cutoff_to_keep(limit / 4 * 3);
  const std::uint64_t size = items + size_of(downloads());
  if (size > limit) {
    pruner.remove_downloads();
    pruner.remove_unused_since(cutoff, [](const Memo& memo) { return memo.is_lasting() || !memo.held.empty(); });
  }
  write_file(root() / tally_name, std::to_string(size - std::min(size, pruner.removed().bytes)), 0600);
}

void hold(const Strings& paths) {
  Strings names;
  for (const fs::path path : paths) {
    if (is_inside(path, root() / "items")) names.push_back(*path.lexically_relative(root() / "items").begin());
  }
  if (!names.empty()) std::ignore = memo(key_of("held", names), [&] { return Json{{"held items", names}}; });
}

}  // namespace envship::cache
