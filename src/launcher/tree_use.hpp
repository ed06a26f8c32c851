// Who is using a tree, so that nothing is taken from under them.
#pragma once

#include "base/file.hpp"
#include "launcher/tree.hpp"

namespace envship::launcher {

/// Locks a file that eviction may remove: only the file that is still at the path counts. With LOCK_NB it is closed if
/// another process has the lock.
[[nodiscard]] Fd lock_file(const fs::path& path, int operation);

[[nodiscard]] fs::path use_lock_of(const Tree& tree);

/// Marks the tree as just used, and holds it for as long as this process, or the one that it becomes, lives.
void keep_in_use(const Tree& tree, const Fd& use_lock);

/// The tree's lock, held alone, if nothing uses it. Otherwise it is closed.
[[nodiscard]] Fd lock_if_unused(const Tree& tree);

}  // namespace envship::launcher
