#include "base/file.hpp"

#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>

#include "base/text.hpp"

namespace envship {
namespace {

// glibc 2.17's headers predate these calls.
#ifdef __aarch64__
constexpr long copy_file_range_call = 285;
constexpr long renameat2_call = 276;
#else
constexpr long copy_file_range_call = 326;
constexpr long renameat2_call = 316;
#endif
constexpr int rename_exchange = 2;

}  // namespace

Fd::Fd(std::string path, int flags, mode_t mode)
    : descriptor_(open(path.c_str(), flags | O_CLOEXEC, mode)), path_(std::move(path)) {
  if (descriptor_ < 0) throw Error::from_errno((flags & O_CREAT) != 0 ? "create" : "open", path_);
}

Fd& Fd::operator=(Fd other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  return *this;
}

Fd::~Fd() {
  if (descriptor_ >= 0) close(descriptor_);
}

Fd Fd::create(const fs::path& path, mode_t mode) { return Fd(path, O_RDWR | O_CREAT | O_TRUNC, mode); }

Fd Fd::try_open(const fs::path& path, int flags, mode_t mode) {
  return {open(path.c_str(), flags | O_CLOEXEC, mode), path};
}

struct stat Fd::status() const {
  struct stat result{};
  if (fstat(descriptor_, &result) != 0) throw Error::from_errno("examine", path_);
  return result;
}

void Fd::read(std::uint64_t offset, std::span<char> buffer) const {
  while (!buffer.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(descriptor_, buffer.data(), buffer.size(), static_cast<off_t>(offset)));
    if (count < 0) throw Error::from_errno("read", path_);
    if (count == 0) throw Error("{} is cut short", path_);
    buffer = buffer.subspan(count);
    offset += count;
  }
}

std::string Fd::read(std::uint64_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  read(offset, bytes);
  return bytes;
}

void Fd::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) throw Error::from_errno("write", path_);
    bytes.remove_prefix(count);
  }
}

void Fd::write(std::uint64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset)));
    if (count < 0) throw Error::from_errno("write", path_);
    bytes.remove_prefix(count);
    offset += count;
  }
}

void Fd::copy(std::uint64_t offset, const Fd& from, std::uint64_t from_offset, std::uint64_t size) const {
  for (const std::uint64_t end = offset + size; offset < end;) {
    // The call advances both offsets. It fails across file systems and on old kernels.
    if (syscall(copy_file_range_call, from.get(), &from_offset, get(), &offset, end - offset, 0) > 0) continue;
    const std::string bytes = from.read(from_offset, std::min<std::uint64_t>(end - offset, 1 << 20));
    write(offset, bytes);
    offset += bytes.size();
    from_offset += bytes.size();
  }
}

void Fd::sync() const {
  if (fsync(descriptor_) != 0) throw Error::from_errno("write", path_);
}

bool Fd::lock(int operation) const {
  while (flock(descriptor_, operation) != 0) {
    if (errno == EWOULDBLOCK) return false;
    if (errno != EINTR) throw Error::from_errno("lock", path_);
    throw_if_interrupted();
  }
  return true;
}

std::string read_file(const fs::path& path) {
  // Not by size: pipes and files under /proc have none.
  const Fd file(path);
  std::string bytes;
  std::array<char, 65536> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  while (const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), buffer.data(), buffer.size()))) {
    if (count < 0) throw Error::from_errno("read", path);
    bytes.append(buffer.data(), count);
  }
  return bytes;
}

std::optional<std::string> try_read_file(const fs::path& path) {
  if (access(path.c_str(), R_OK) != 0) return std::nullopt;
  try {
    return read_file(path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void write_file(const fs::path& path, std::string_view bytes, mode_t mode) { Fd::create(path, mode).write(bytes); }

void copy_file_to(const fs::path& from, const fs::path& to, mode_t mode) {
  const Fd source(from);
  Fd::create(to, mode).copy(0, source, 0, source.size());
}

void make_folders(const fs::path& path, mode_t mode) {
  if (path.empty() || mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return;
  if (errno == ENOENT) {
    make_folders(path.parent_path(), mode);
    if (mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return;
  }
  throw Error::from_errno("create", path);
}

std::vector<fs::path> list_folder(const fs::path& folder) {
  std::error_code unlistable;
  std::vector<fs::path> paths(fs::directory_iterator(folder, unlistable), fs::directory_iterator{});
  std::ranges::sort(paths);
  return paths;
}

fs::path full_path(const fs::path& path) {
  const fs::path full = fs::absolute(path.empty() ? "." : path).lexically_normal();
  return full.has_filename() ? full : full.parent_path();
}

fs::path expand_home(const std::string& path) {
  return path == "~" || path.starts_with("~/") ? variable("HOME").value_or("") + path.substr(1) : path;
}

std::vector<fs::path> enclosing_folders(const fs::path& start) {
  std::vector<fs::path> folders{full_path(start)};
  while (folders.back().has_relative_path() && folders.back() != variable("HOME").value_or("/") &&
         !fs::exists(folders.back() / ".git")) {
    // Anyone can leave a requirements.txt in /tmp.
    const fs::path parent = folders.back().parent_path();
    if ((fs::status(parent).permissions() & fs::perms::sticky_bit) != fs::perms::none) break;
    folders.push_back(parent);
  }
  return folders;
}

bool is_folder(const fs::path& path) {
  std::error_code unknown;
  return fs::is_directory(path, unknown);
}

bool is_inside(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

void remove_tree(const fs::path& path) noexcept {
  if (unlink(path.c_str()) == 0 || errno == ENOENT) return;
  std::error_code ignored;
  if (!fs::is_directory(fs::symlink_status(path, ignored))) return;
  chmod(path.c_str(), 0700);
  for (const auto& child : list_folder(path)) remove_tree(child);
  rmdir(path.c_str());
}

void move_into_place(const fs::path& from, const fs::path& to) {
  // An exchange also replaces a folder, and spares the flush that ext4 does when a rename replaces a file.
  if (syscall(renameat2_call, AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), rename_exchange) == 0) return;
  if (rename(from.c_str(), to.c_str()) == 0) return;
  if (errno == ENOTEMPTY || errno == EEXIST || errno == EISDIR || errno == ENOTDIR) {
    const std::string aside = from.native() + ".replaced";
    if (rename(to.c_str(), aside.c_str()) == 0 && rename(from.c_str(), to.c_str()) == 0) return;
  }
  throw Error::from_errno("write", to);
}

TempFolder::TempFolder(const fs::path& parent) {
  // The lock is on a file inside, because NFS locks only what is open for writing.
  const auto lock_of = [](const fs::path& folder) {
    return Fd::try_open(folder / ".lock", O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
  };
  for (const auto& sibling : list_folder(parent)) {
    struct stat status{};
    if (!sibling.filename().native().starts_with(prefix) || lstat(sibling.c_str(), &status) != 0) continue;
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid()) continue;
    if (const Fd lock = lock_of(sibling); lock && flock(lock.get(), LOCK_EX | LOCK_NB) == 0) remove_tree(sibling);
  }
  while (true) {
    std::string name = parent / (std::string(prefix) + "XXXXXX");
    if (mkdtemp(name.data()) == nullptr) throw Error::from_errno("write to", parent);
    path_ = name;
    lock_ = lock_of(path_);
    if (!lock_ && errno != ENOENT) {
      rmdir(name.c_str());
      throw Error::from_errno("write to", parent);
    }
    // Another process may take the new folder for an abandoned one before the lock is ours.
    const bool taken = !lock_ || (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK);
    if (!taken && lock_.status().st_nlink > 0) return;
  }
}

fs::path TempFolder::fresh(std::string_view suffix) const {
  static std::atomic<unsigned> count = 0;
  return path_ / std::format("{}{}", count++, suffix);
}

}  // namespace envship
