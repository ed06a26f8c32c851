#include "base/error.hpp"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <system_error>

namespace envship {
namespace {

std::atomic<int> pending_signal = 0;
std::atomic<bool> has_had_signal = false;

}  // namespace

Error Error::from_errno(std::string_view action, const fs::path& path) {
  const int code = errno;
  Error error("cannot {} {}: {}", action, path, std::generic_category().message(code));
  error.code_ = code;
  if (code == ENOSPC || code == EDQUOT) {
    error.hint_ = "free some space on that disk, or choose another; ENVSHIP_CACHE_DIR places the build cache";
  } else if (code == EACCES || code == EROFS) {
    error.hint_ = "check the permissions, or choose another place; ENVSHIP_CACHE_DIR places the build cache";
  }
  return error;
}

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int signal) {
    pending_signal = signal;
    has_had_signal = true;
  };
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before{};
    sigaction(signal, nullptr, &before);
    const bool under_nohup = signal == SIGHUP && before.sa_handler == SIG_IGN;
    if (!under_nohup) sigaction(signal, &action, nullptr);
  }
  std::signal(SIGPIPE, SIG_IGN);
}

int take_interrupt() { return pending_signal.exchange(0); }

bool was_interrupted() { return has_had_signal; }

void throw_if_interrupted() {
  if (pending_signal != 0) throw Interrupted();
}

}  // namespace envship
