#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/file.hpp"
#include "base/text.hpp"

namespace envship {

/// Changes to a child's variables. No value removes the variable.
using Variables = std::map<std::string, std::optional<std::string>>;

struct Command {
  Strings arguments;
  Variables variables;
  bool inherit_variables = true;
  fs::path folder;
  std::string input;
};

struct Outcome {
  int status = 0;  ///< As a shell gives it: 128 plus the number for a signal.
  std::string out;
  std::string err;
};

using Sink = std::function<void(std::string_view)>;

/// Runs a tool to its end and collects its output. The tool does not outlive this process.
/// With `err_sink`, its stderr goes there as it comes.
[[nodiscard]] Outcome run(const Command& command, const Sink& err_sink = {});
/// The same, but returns only stdout, and throws "cannot <action>" with stderr when the tool fails.
std::string run_or_throw(const Command& command, std::string_view action);

/// Runs a program for the user: stdin is theirs, and so is each stream that has no sink. Signals are passed on.
/// Sets `interrupted` when one came.
[[nodiscard]] int run_in_foreground(const Command& command, const Sink& out, const Sink& err, bool& interrupted);

/// Starts a program in a session of its own, with both streams appended to `log`. `keep` stays open in it.
pid_t start_detached(const Command& command, const fs::path& log, const Fd* keep = nullptr);
/// Waits for a child, and returns its status.
int wait_for(pid_t child);

[[nodiscard]] std::optional<fs::path> find_program(std::string_view name);

}  // namespace envship
