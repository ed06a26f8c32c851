// `envship submit` is two processes. The one that the shell started only stands in the foreground and passes on
// signals. Its child, the keeper, does the work, and so can go on with the job after the other has left.
#pragma once

#include <functional>

#include "base/error.hpp"

namespace envship::runs::keeper {

/// Returns in the keeper alone. It must be called while the process has one thread.
void split_off();

/// Until now a hang-up has ended the command. From now on it calls `on_hang_up` and leaves. `log` takes the place of
/// stderr after that.
void take_over(fs::path log, std::function<void()> on_hang_up);
/// Lets go of the user's streams, and has the process in the foreground end with this status.
void leave(int status);
[[nodiscard]] bool has_left();

}  // namespace envship::runs::keeper
