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

// A job may write into its tree, as root or after a chmod, and a cleaner may remove from it. So every file is examined
// at a job's first start on the node, once an hour, and after a boot: nothing is flushed, so a crash can leave files
// empty. Any other start must cost next to nothing, and looks at two things only.
//
// The canary is older than any other file of the tree by every time stamp, and is never read. A cleaner that
// removes files by age cannot take one without taking it. The census holds the change times of the uppermost
// folders, which catch a removal by hand.
constexpr const char* canary = ".envship/canary";
constexpr const char* census = ".envship/census";
constexpr const char* counted = ".envship/counted";  ///< When every file was last examined.
constexpr const char* totals = ".envship/totals";    ///< It is written after every other file of the tree.
constexpr const char* jobs = ".envship/jobs";        ///< An empty file for each job that has started in the tree.
constexpr std::size_t census_size = 600;             // About a millisecond of stat calls.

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

/// Whether no file has been added, removed or written to. Bytecode does not count: root's Python adds some, and it can
/// be lost.
bool is_as_extracted(const fs::path& tree, bool can_be_written) {
  const std::int64_t finished = change_time(Fd(tree / totals).status());
  std::uint64_t count = 0;
  std::uint64_t size = 0;
  for (const Found& found : walk(tree, [](auto, auto name) { return one_of(name, {".envship", "__pycache__"}); })) {
    // A cache that has been copied into an image has times in any order.
    if (can_be_written && found.changed > finished) return false;
    count += S_ISDIR(found.mode) ? 0 : 1;
    size += found.size;
  }
  return std::format("{} {}", count, size) == read_file(tree / totals);
}

void forget_old_jobs(const fs::path& tree) {
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::days(7);
  for (const fs::path& job : list_folder(tree / jobs)) {
    std::error_code gone;
    if (fs::last_write_time(job, gone) < long_ago) unlink(job.c_str());
  }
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

std::string Tree::name_for(std::span<const bundle::LayerRef> layers, int copy) {
  Sha256 hash;
  for (const auto& layer : layers) hash.add(layer.sha256);
  return to_hex(hash.add(std::to_string(copy)).digest()).substr(0, 32);
}

bool Tree::is_name(std::string_view name) { return is_hex(name, 32); }

bool Tree::has_served(const std::string& job) const {
  return !job.empty() && access((path_ / jobs / job).c_str(), F_OK) == 0 && access((path_ / canary).c_str(), F_OK) == 0;
}

void Tree::serve(const std::string& job) const {
  if (!job.empty()) futimens(Fd::try_open(path_ / jobs / job, O_WRONLY | O_CREAT, 0600).get(), nullptr);
}

bool Tree::is_intact(const std::string& job) const {
  const Fd root = Fd::try_open(path_, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  const auto folders = try_read_file(path_ / census);
  if (!root || !folders || faccessat(root.get(), canary, F_OK, 0) != 0) return false;
  Strings changed = split(*folders, "\n");
  std::erase_if(changed, [&](const std::string& folder) { return modified(root, folder.c_str()) == folder_time; });
  const bool is_due = try_read_file(path_ / counted) != boot_and_hour();
  if (changed.empty() && !is_due && job.empty()) return true;

  try {
    const bool can_be_written = access((path_ / ".envship").c_str(), W_OK) == 0;
    if (!is_as_extracted(path_, can_be_written)) {
      unlink((path_ / census).c_str());  // So that no later start need find that out again.
      return false;
    }
    if (!can_be_written) return true;
    for (const auto& folder : changed) date_folder(root, folder);
    if (is_due) forget_old_jobs(path_);
    if (is_due) write_file(path_ / counted, boot_and_hour());
  } catch (const Error&) {
    return false;
  }
  return true;
}

void Tree::remove() const {
  unlink((path_ / canary).c_str());  // A removal that is killed halfway leaves nothing trusted.
  remove_tree(path_);
}

std::uint64_t Tree::size() const {
  return to_number(cut(try_read_file(path_ / totals).value_or(""), " ").second).value_or(0);
}

void Tree::build(std::span<const bundle::Layer> layers, bool read_only, Bytecode bytecode) const {
  const TempFolder staging(path_.parent_path());
  const bundle::Extraction where{.folder = staging.path() / "tree", .prefix = path_};
  make_folders(where.folder / jobs, 0755);
  const Fd root(where.folder, O_RDONLY | O_DIRECTORY);
  const std::array<timespec, 2> long_ago{{{1, 0}, {1, 0}}};
  futimens(Fd::create(where.folder / canary).get(), long_ago.data());

  bundle::Extracted extracted = bundle::extract(layers, where);

  if (bytecode == Bytecode::made_here) make_bytecode_folders(root, layers);

  Strings watched{"."};
  for (const std::string& folder : extracted.folders) {
    const bool holds_code =
        !contains_any(folder, {"__pycache__", "\n", "/tests"}) && !starts_with_any(folder, {"include/", "share/"});
    if (holds_code && watched.size() < census_size) watched.push_back(folder);
  }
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
