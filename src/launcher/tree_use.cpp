#include "launcher/tree_use.hpp"

#include <sys/file.h>
#include <unistd.h>

#include "base/text.hpp"

namespace envship::launcher {
namespace {

Fd folder_of(const Tree& tree) { return Fd::try_open(tree.path(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW); }

/// Clear of the numbers that programs count on.
void carry_across_exec(const Fd& lock) {
  if (fcntl(lock.get(), F_DUPFD, 220) < 0) std::ignore = fcntl(lock.get(), F_DUPFD, 10);
}

/// Python closes every descriptor in the processes that it starts, so a child that outlives its parent has no lock. It
/// still runs the tree's program, or has the tree in its variables.
bool is_named_by_a_process(const Tree& tree) {
  return std::ranges::any_of(list_folder("/proc"), [&](const fs::path& process) {
    const auto number = to_number(process.filename().native());
    if (!number || std::cmp_equal(*number, getpid())) return false;
    std::error_code not_ours;
    if (is_inside(fs::read_symlink(process / "exe", not_ours), tree.path())) return true;
    try {
      return !not_ours && try_read_file(process / "environ").value_or("").contains(tree.path().native());
    } catch (const Error&) {
      return false;  // It has ended meanwhile.
    }
  });
}

}  // namespace

Fd lock_file(const fs::path& path, int operation) {
  while (true) {
    Fd file(path, O_RDWR | O_CREAT, 0600);
    if (!file.lock(operation)) return {};
    if (file.status().st_nlink > 0) return file;
  }
}

fs::path use_lock_of(const Tree& tree) { return tree.path().native() + ".use"; }

void keep_in_use(const Tree& tree, const Fd& use_lock) {
  futimens(use_lock.get(), nullptr);
  carry_across_exec(use_lock);
  // systemd-tmpfiles passes over a folder that is locked itself. NFS cannot lock one, which is why there is a file too.
  if (const Fd folder = folder_of(tree); flock(folder.get(), LOCK_SH) == 0) carry_across_exec(folder);
}

Fd lock_if_unused(const Tree& tree) {
  Fd lock = lock_file(use_lock_of(tree), LOCK_EX | LOCK_NB);
  const Fd folder = folder_of(tree);
  if (!lock || !folder) return lock;
  // A cleaner may have removed the file that the tree's users have locked.
  const bool is_locked = flock(folder.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  return is_locked || is_named_by_a_process(tree) ? Fd() : std::move(lock);
}

}  // namespace envship::launcher
