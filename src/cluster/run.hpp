#pragma once

#include <chrono>
#include <memory>

#include "cluster/plan.hpp"

namespace envship::cluster {

/// Where a job's output goes. With no sinks, it has the terminal to itself.
struct Output {
  Sink out;
  Sink err;
};

inline constexpr int interrupted_status = 130;

/// A job that has been handed to a cluster.
class Run {
 public:
  virtual ~Run() = default;

  /// For messages, such as "the pod etl-driver".
  [[nodiscard]] virtual std::string name() const = 0;
  /// Shows the output that is new, and returns the exit status once there is one. It waits for as long as a program
  /// of the run is running on this machine, and throws Interrupted after Ctrl-C.
  [[nodiscard]] virtual std::optional<int> poll(const Output& output) = 0;
  [[nodiscard]] virtual std::chrono::milliseconds poll_interval() const { return std::chrono::milliseconds(500); }
  virtual void stop() = 0;
};

/// Shows the run until it ends, stops it on Ctrl-C, and returns its status. A job outlives a restart of the server
/// that is asked about it, and so does this.
[[nodiscard]] int follow(Run& run, const Output& output);

/// Runs a launch's command to its end. Throws Interrupted if that came of Ctrl-C.
[[nodiscard]] int run_command(const Launch& launch, const Output& output);

/// A run whose driver is the launch's command, or a child of it.
[[nodiscard]] std::unique_ptr<Run> start_driver_here(const Plan& plan);

}  // namespace envship::cluster
