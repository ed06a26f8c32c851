#include "base/walk.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <bit>
#include <chrono>
#include <condition_variable>
#include <cstring>
#include <memory>
#include <mutex>

#include "base/hash.hpp"
#include "base/parallel.hpp"

namespace envship {
namespace {

using namespace std::chrono_literals;

std::chrono::nanoseconds since_epoch(const timespec& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

struct Listing {
  std::string folder;        ///< Empty for the root, and otherwise with a last slash.
  std::vector<Found> found;  ///< Sorted, with subfolders in their places.
  std::vector<Listing> subfolders;
};

/// A link's stamp also covers the file that it leads to, which may be outside the scan.
std::uint64_t stamp_of_target(int folder, const char* link) {
  struct stat target{};
  if (fstatat(folder, link, &target, 0) != 0) return 0;
  return S_ISDIR(target.st_mode) ? 1 : std::rotl(stamp_of(target), 1);
}

void fill(Listing& listing, const std::string& root, const Skip& skip) {
  const std::string full = root + "/" + listing.folder;
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(full.c_str()), closedir);
  if (!stream) throw Error::from_errno("list", full);
  const int folder = dirfd(stream.get());
  while (const dirent* entry = readdir(stream.get())) {
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    std::string path = listing.folder + entry->d_name;
    if (skip && skip(path, name)) continue;
    struct stat status{};
    status.st_mode = S_IFDIR;
    if (entry->d_type != DT_DIR && fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
      if (errno == ENOENT) continue;
      throw Error::from_errno("examine", full + entry->d_name);
    }
    if (S_ISDIR(status.st_mode)) {
      listing.found.push_back({.path = std::move(path) + "/", .mode = S_IFDIR});
    } else if (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode)) {
      const std::uint64_t target = S_ISLNK(status.st_mode) ? stamp_of_target(folder, entry->d_name) : 0;
      listing.found.push_back({std::move(path), status.st_mode, static_cast<std::uint64_t>(status.st_size),
                               stamp_of(status) ^ target, change_time(status)});
    }
  }
  std::ranges::sort(listing.found, {}, &Found::path);
  for (const Found& found : listing.found) {
    if (S_ISDIR(found.mode)) listing.subfolders.push_back({.folder = found.path});
  }
}

/// Returns the number of entries. Threads share one stack of folders: a loop in each folder, or for each depth, would
/// spend a fifth of the time waiting for new threads to be given a core.
std::size_t fill_all(Listing& top, const std::string& root, const Skip& skip) {
  fill(top, root, skip);
  std::vector<Listing*> waiting;
  std::size_t count = 0;
  const auto note = [&](Listing& filled) {
    count += filled.found.size();
    for (Listing& subfolder : filled.subfolders) waiting.push_back(&subfolder);
  };
  note(top);
  std::mutex mutex;
  std::condition_variable changed;
  int busy = 0;
  std::exception_ptr failure;
  parallel_for(waiting.empty() ? 0 : thread_count(), [&](std::size_t) {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [&] { return !waiting.empty() || busy == 0; });
      if (waiting.empty() || failure) return;
      Listing& listing = *waiting.back();
      waiting.pop_back();
      ++busy;
      lock.unlock();
      std::exception_ptr thrown;
      try {
        throw_if_interrupted();
        fill(listing, root, skip);
      } catch (...) {
        thrown = std::current_exception();
      }
      lock.lock();
      --busy;
      note(listing);
      if (thrown) failure = thrown;
      changed.notify_all();
    }
  });
  if (failure) std::rethrow_exception(failure);
  return count;
}

void flatten(Listing listing, std::vector<Found>& all) {
  auto subfolder = listing.subfolders.begin();
  for (Found& found : listing.found) {
    if (S_ISDIR(found.mode)) {
      const bool empty = subfolder->found.empty();
      flatten(std::move(*subfolder++), all);
      if (!empty) continue;
      found.path.pop_back();
    }
    all.push_back(std::move(found));
  }
}

}  // namespace

std::int64_t change_time(const struct stat& status) { return since_epoch(status.st_ctim).count(); }

std::uint64_t stamp_of(const struct stat& status) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const auto changed = since_epoch(status.st_ctim);
  const auto tick = status.st_ctim.tv_nsec == 0 ? 2000ms : 12ms;
  const bool too_fresh = std::chrono::abs(now - changed) < tick;
  std::uint64_t stamp = 0;
  for (const std::uint64_t part : std::initializer_list<std::int64_t>{
           static_cast<std::int64_t>(status.st_ino), status.st_size, status.st_mode,
           since_epoch(status.st_mtim).count(), changed.count(), too_fresh ? now.count() : 0}) {
    stamp = std::rotl((stamp ^ part) * 0x9E3779B97F4A7C15, 31);
  }
  return stamp;
}

std::uint64_t stamp_of(const fs::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? stamp_of(status) : 0;
}

std::vector<Found> walk(const fs::path& root, const Skip& skip) {
  Listing top;
  const std::size_t count = fill_all(top, root, skip);
  std::vector<Found> all;
  all.reserve(count);
  flatten(std::move(top), all);
  return all;
}

std::string fingerprint(std::span<const Found> scan) {
  Key key;
  for (const Found& found : scan) key.add(found.path).add(found.stamp);
  return key.hex();
}

}  // namespace envship
