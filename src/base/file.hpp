#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace envship {

/// An open file or folder. It remembers its path, so every error can name it.
class Fd {
 public:
  Fd() = default;
  Fd(int descriptor, std::string path) : descriptor_(descriptor), path_(std::move(path)) {}
  explicit Fd(std::string path, int flags = O_RDONLY, mode_t mode = 0644);
  Fd(Fd&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}
  Fd& operator=(Fd other) noexcept;
  ~Fd();

  [[nodiscard]] static Fd create(const fs::path& path, mode_t mode = 0644);
  /// A closed Fd where the file cannot be opened.
  [[nodiscard]] static Fd try_open(const fs::path& path, int flags = O_RDONLY, mode_t mode = 0644);

  explicit operator bool() const { return descriptor_ >= 0; }
  [[nodiscard]] int get() const { return descriptor_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] struct stat status() const;
  [[nodiscard]] std::uint64_t size() const { return status().st_size; }

  /// Fills the whole buffer, or throws.
  void read(std::uint64_t offset, std::span<char> buffer) const;
  [[nodiscard]] std::string read(std::uint64_t offset, std::size_t size) const;
  void write(std::string_view bytes) const;
  void write(std::uint64_t offset, std::string_view bytes) const;
  /// Copies inside the kernel, where the file systems allow it.
  void copy(std::uint64_t offset, const Fd& from, std::uint64_t from_offset, std::uint64_t size) const;
  void sync() const;

  /// flock. Returns false when LOCK_NB is set and another process holds the lock.
  bool lock(int operation) const;  // NOLINT(modernize-use-nodiscard): a blocking call cannot return false

 private:
  int descriptor_ = -1;
  std::string path_;
};

[[nodiscard]] std::string read_file(const fs::path& path);
[[nodiscard]] std::optional<std::string> try_read_file(const fs::path& path);
void write_file(const fs::path& path, std::string_view bytes, mode_t mode = 0644);
void copy_file_to(const fs::path& from, const fs::path& to, mode_t mode = 0644);
void make_folders(const fs::path& path, mode_t mode = 0777);
/// A folder's entries in order, or none where it cannot be listed.
[[nodiscard]] std::vector<fs::path> list_folder(const fs::path& folder);
/// The paths that a shell would make of the pattern. A path that exists stands for itself.
[[nodiscard]] std::vector<fs::path> expand_glob(const fs::path& pattern);
/// Absolute and without dots or a trailing slash. Links are not followed.
[[nodiscard]] fs::path full_path(const fs::path& path);
/// With the home folder for a leading "~", as a shell would have it.
[[nodiscard]] fs::path expand_home(const std::string& path);
/// `start` and the folders above it, up to the repository's root or the home folder.
[[nodiscard]] std::vector<fs::path> enclosing_folders(const fs::path& start);
/// Follows links. False wherever the system cannot tell, as for a name that is too long or a link in a circle.
[[nodiscard]] bool is_folder(const fs::path& path);
/// Whether a file of this mode is to stay private wherever it goes.
[[nodiscard]] inline bool closes_to_others(mode_t mode) { return (mode & S_IROTH) == 0; }
[[nodiscard]] bool is_inside(const fs::path& path, const fs::path& folder);
/// Removes as much as it can, read-only folders included.
void remove_tree(const fs::path& path) noexcept;
/// Puts a file or folder at `to` in one step. Whatever was there may be left at `from`.
void move_into_place(const fs::path& from, const fs::path& to);

/// A private folder that goes away with its owner. One that a killed process left is removed by the next.
class TempFolder {
 public:
  explicit TempFolder(const fs::path& parent);
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() { remove_tree(path_); }

  [[nodiscard]] const fs::path& path() const { return path_; }
  /// A path inside the folder that no other call has returned.
  [[nodiscard]] fs::path fresh(std::string_view suffix = "") const;

  static constexpr std::string_view prefix = ".envship-tmp-";

 private:
  fs::path path_;
  Fd lock_;
};

}  // namespace envship
