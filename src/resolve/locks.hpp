// People edit a file and forget to lock again. The file is then obeyed, and locked versions stay where they can.
#pragma once

#include "resolve/resolve.hpp"

namespace envship::resolve {

enum class LockState : std::uint8_t {
  current,
  lacks_something,
  has_too_much,  ///< So it is no base to add to.
};

/// Compares the order's lock, which `locked` has installed, with its file. It says why if the lock is behind, in a
/// warning or, with --locked, in an error.
[[nodiscard]] LockState judge_lock(const Order& order, const Resolved& locked);

/// What the source's file asks for, with the limits that this machine's settings add.
[[nodiscard]] describe::Description describe_source(const describe::Source& source, const describe::Choices& choices);

}  // namespace envship::resolve
