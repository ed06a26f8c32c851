#include "runs/keeper.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <thread>

#include "base/process.hpp"
#include "cluster/run.hpp"

namespace envship::runs::keeper {
namespace {

/// A socket between the two processes. A byte from the foreground is a hang-up, and one to it is its exit status.
int line = -1;
pid_t keeper_process = 0;
std::atomic<bool> left = false;
fs::path log_after_leaving;

std::optional<unsigned char> next_byte() {
  unsigned char byte = 0;
  return TEMP_FAILURE_RETRY(read(line, &byte, 1)) == 1 ? std::optional(byte) : std::nullopt;
}

void send_byte(unsigned char byte) { send(line, &byte, 1, MSG_NOSIGNAL); }

[[noreturn]] void stand_in_foreground() {
  struct sigaction passing{};
  passing.sa_handler = [](int signal) {
    if (signal == SIGHUP) send_byte(0);
    kill(keeper_process, signal);
  };
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before{};
    sigaction(signal, nullptr, &before);
    if (before.sa_handler != SIG_IGN) sigaction(signal, &passing, nullptr);
  }
  if (const int early = take_interrupt(); early != 0) kill(keeper_process, early);
  const auto status = next_byte();
  _exit(status ? *status : wait_for(keeper_process));
}

}  // namespace

void split_off() {
  if (line >= 0) return;  // A command starts again after it has mended the cache.
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw Error::from_errno("create", "a socket");
  keeper_process = fork();
  if (keeper_process < 0) throw Error::from_errno("start", "a process");
  const bool is_keeper = keeper_process == 0;
  line = ends[is_keeper ? 0 : 1];
  close(ends[is_keeper ? 1 : 0]);
  if (!is_keeper) stand_in_foreground();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
}

void take_over(fs::path log, std::function<void()> on_hang_up) {
  log_after_leaving = std::move(log);
  // Not sooner, since a build may have to ask for a password on the terminal.
  setsid();
  std::signal(SIGHUP, SIG_IGN);
  prctl(PR_SET_PDEATHSIG, 0);
  std::thread([on_hang_up = std::move(on_hang_up)] {
    if (next_byte()) {
      on_hang_up();
      leave(cluster::hang_up_status);
    } else if (!left) {
      kill(getpid(), SIGKILL);  // Whoever killed the process in the foreground meant this one.
    }
  }).detach();
}

void leave(int status) {
  if (left.exchange(true)) return;
  const Fd nothing = Fd::try_open("/dev/null", O_RDWR);
  const Fd log = Fd::try_open(log_after_leaving, O_WRONLY | O_APPEND);
  dup2(nothing.get(), STDIN_FILENO);
  dup2(nothing.get(), STDOUT_FILENO);
  dup2(log ? log.get() : nothing.get(), STDERR_FILENO);
  send_byte(status);
}

bool has_left() { return left; }

}  // namespace envship::runs::keeper
