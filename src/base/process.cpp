#include "base/process.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace envship {
namespace {

struct Pipe {
  Fd read;
  Fd write;
};

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error::from_errno("create", "a pipe");
  return {Fd(ends[0], "a pipe"), Fd(ends[1], "a pipe")};
}

Strings variables_of(const Command& command) {
  Strings result;
  for (char** entry = environ; command.inherit_variables && *entry != nullptr; ++entry) {
    if (!command.variables.contains(cut(*entry, "=").first)) result.emplace_back(*entry);
  }
  for (const auto& [name, value] : command.variables) {
    if (value) result.push_back(name + "=" + *value);
  }
  return result;
}

std::vector<char*> pointers(const Strings& strings) {
  std::vector<char*> result;
  for (const auto& text : strings) result.push_back(const_cast<char*>(text.c_str()));
  result.push_back(nullptr);
  return result;
}

struct Spawn {
  std::array<int, 3> streams{-1, -1, -1};
  int signal_when_orphaned = 0;
  bool own_session = false;
  int keep = -1;
};

// posix_spawn in glibc 2.17 can neither change folder nor tie the child's life to ours.
pid_t spawn(const Command& command, const Spawn& how) {
  const std::string& name = command.arguments.at(0);
  const auto program = name.contains('/') ? full_path(name) : find_program(name);
  if (!program) throw Error("cannot run {}: it is not on PATH", name);
  const Strings variables = variables_of(command);
  const auto argv = pointers(command.arguments);
  const auto envp = pointers(variables);
  volatile int failure = 0;
  // NOLINTBEGIN(bugprone-unsafe-functions,clang-analyzer-*): the child makes system calls only
  const pid_t child = vfork();
  if (child == 0) {
    for (int stream = 0; stream < 3; ++stream) {
      if (how.streams[stream] >= 0) dup2(how.streams[stream], stream);
    }
    if (how.keep >= 0) fcntl(how.keep, F_SETFD, 0);
    if (how.own_session) setsid();
    prctl(PR_SET_PDEATHSIG, how.signal_when_orphaned);
    signal(SIGPIPE, SIG_DFL);
    if (command.folder.empty() || chdir(command.folder.c_str()) == 0)
      execve(program->c_str(), argv.data(), envp.data());
    failure = errno;
    _exit(127);
  }
  // NOLINTEND(bugprone-unsafe-functions,clang-analyzer-*)
  if (child > 0 && failure == 0) return child;
  if (child > 0) {
    wait_for(child);
    errno = failure;
  }
  throw Error::from_errno("run", *program);
}

int shell_status(int status) { return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status); }

struct Stream {
  Fd from;
  Sink to;
};

void drain_once(Stream& stream, std::string& buffer) {
  const ssize_t count = read(stream.from.get(), buffer.data(), buffer.size());
  if (count > 0) stream.to({buffer.data(), static_cast<std::size_t>(count)});
  if (count == 0) stream.from = {};
}

/// Returns what is still to be written, which is nothing once the child has closed its end.
std::string_view feed_once(const Fd& feed, std::string_view input) {
  const ssize_t count = write(feed.get(), input.data(), input.size());
  if (count < 0) return errno == EPIPE ? std::string_view() : input;
  return input.substr(count);
}

/// Feeds and drains the child's pipes until it ends. A daemon that inherited a pipe cannot hold this up.
int supervise(pid_t child, std::array<Stream, 2> streams, Fd feed, std::string_view input,
              const std::function<void()>& on_wake) {
  std::string buffer(1 << 16, '\0');
  std::optional<int> ended;
  for (int idle_microseconds = 50;;) {
    on_wake();
    if (input.empty()) feed = {};
    const bool open = streams[0].from || streams[1].from || feed;
    std::array<pollfd, 3> waits{
        {{streams[0].from.get(), POLLIN, 0}, {streams[1].from.get(), POLLIN, 0}, {feed.get(), POLLOUT, 0}}};
    const int ready = poll(waits.data(), waits.size(), ended || !open ? 0 : 100);
    if (ready == 0 && ended) return *ended;
    for (auto [stream, wait] : std::views::zip(streams, waits)) {
      if (ready > 0 && wait.revents != 0) drain_once(stream, buffer);
    }
    if (ready > 0 && waits[2].revents != 0) input = feed_once(feed, input);
    if (int status = 0; !ended && waitpid(child, &status, WNOHANG) == child) ended = shell_status(status);
    if (!open && !ended) {
      usleep(idle_microseconds);
      idle_microseconds = std::min(idle_microseconds * 2, 20'000);
    }
  }
}

/// A terminal sends Ctrl-C to the whole foreground group, so that a job's Python hears of it as well as its JVM. A
/// process that leads a session with no terminal does the same for its own group.
void pass_on(int signal, pid_t child) {
  const Fd terminal = Fd::try_open("/dev/tty");
  if (signal == SIGINT && terminal && tcgetpgrp(terminal.get()) == getpgrp()) return;
  if (signal == SIGINT && !terminal && getsid(0) == getpid()) {
    const auto handler = std::signal(SIGINT, SIG_IGN);
    kill(0, SIGINT);
    std::signal(SIGINT, handler);
  } else {
    kill(child, signal);
  }
}

/// Signals what a child left behind. A killed JVM does not stop the Python driver that it started.
void signal_orphans(int signal) {
  const auto children = try_read_file(std::format("/proc/self/task/{}/children", getpid()));
  for (const auto& pid : split(children.value_or(""))) kill(std::stoi(pid), signal);
}

}  // namespace

Outcome run(const Command& command, const Sink& err_sink) {
  auto [in, out, err] = std::array{make_pipe(), make_pipe(), make_pipe()};
  const pid_t child =
      spawn(command, {.streams = {in.read.get(), out.write.get(), err.write.get()}, .signal_when_orphaned = SIGKILL});
  in.read = {};
  out.write = {};
  err.write = {};
  fcntl(in.write.get(), F_SETFL, O_NONBLOCK);
  Outcome outcome;
  try {
    outcome.status =
        supervise(child,
                  {{{std::move(out.read), [&](auto bytes) { outcome.out += bytes; }},
                    {std::move(err.read), err_sink ? err_sink : [&](auto bytes) { outcome.err += bytes; }}}},
                  std::move(in.write), command.input, throw_if_interrupted);
  } catch (...) {
    kill(child, SIGKILL);
    wait_for(child);
    throw;
  }
  return outcome;
}

std::string run_or_throw(const Command& command, std::string_view action) {
  Outcome outcome = run(command);
  if (outcome.status == 0) return std::move(outcome.out);
  const std::string_view said = trim(outcome.err.empty() ? outcome.out : outcome.err);
  if (!said.empty()) throw Error("cannot {}\n{}", action, said);
  throw Error("cannot {}: {} ended with status {}", action, command.arguments[0], outcome.status);
}

int run_in_foreground(const Command& command, const Sink& out, const Sink& err, bool& interrupted) {
  Pipe out_pipe = out ? make_pipe() : Pipe();
  Pipe err_pipe = err ? make_pipe() : Pipe();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t child =
      spawn(command, {.streams = {-1, out_pipe.write.get(), err_pipe.write.get()}, .signal_when_orphaned = SIGTERM});
  out_pipe.write = {};
  err_pipe.write = {};
  const auto pass_on_signal = [&] {
    const int signal = take_interrupt();
    if (signal == 0) return;
    interrupted = true;
    pass_on(signal, child);
  };
  const int status =
      supervise(child, {{{std::move(out_pipe.read), out}, {std::move(err_pipe.read), err}}}, {}, {}, pass_on_signal);
  if (interrupted) signal_orphans(SIGKILL);
  return status;
}

pid_t start_detached(const Command& command, const fs::path& log, const Fd* keep) {
  const Fd nothing("/dev/null");
  const Fd output(log, O_WRONLY | O_CREAT | O_APPEND, 0600);
  return spawn(command, {.streams = {nothing.get(), output.get(), output.get()},
                         .own_session = true,
                         .keep = keep != nullptr ? keep->get() : -1});
}

int wait_for(pid_t child) {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  return shell_status(status);
}

std::optional<fs::path> find_program(std::string_view name) {
  for (const fs::path folder : split(variable("PATH").value_or("/usr/bin:/bin"), ":")) {
    const fs::path program = folder / name;
    if (access(program.c_str(), X_OK) == 0 && !fs::is_directory(program)) return full_path(program);
  }
  return std::nullopt;
}

}  // namespace envship
