#pragma once

#include <chrono>
#include <memory>

#include "cluster/plan.hpp"
#include "net/http.hpp"

namespace envship::cluster {

/// Where a run is on its cluster, and how much of its output has been read. It holds no secret.
struct Bookmark {
  std::string name;  ///< As the cluster knows the run. Empty until it has accepted it.
  Json place;        ///< For its backend's `reopen`. Null for a run that cannot outlive the process that started it.
  bool covers_stderr = false;  ///< That too comes from the cluster, and not from a client on this machine.
};
ENVSHIP_JSON(Bookmark, name, place, covers_stderr)

/// Where a job's output goes. With no sinks, it has the terminal to itself.
struct Output {
  Sink out;
  Sink err;
  /// Called when the cluster has accepted the job, or sooner if it could be found there, and then as its output moves
  /// on.
  std::function<void(const Bookmark&)> bookmark = [](const Bookmark&) {};
};

inline constexpr int hang_up_status = 129;
inline constexpr int interrupted_status = 130;

/// An error that also says what has become of the job.
struct RunError : Error {
  enum class Fate : std::uint8_t { failed, forgotten_by_cluster, may_be_running };

  RunError(Fate job_fate, Error error) : Error(std::move(error)), fate(job_fate) {}
  Fate fate;
};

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

/// Shows the run until it ends, and returns its status. A job outlives a restart of the server that is asked about it,
/// and so does this.
[[nodiscard]] int watch(Run& run, const Output& output);
/// The same, but Ctrl-C stops the run.
[[nodiscard]] int follow(Run& run, const Output& output);

/// Runs a launch's command to its end. Throws Interrupted if that came of Ctrl-C.
[[nodiscard]] int run_command(const Launch& launch, const Output& output);
/// Sends a request that starts a job, to a server that would start it again if it were asked again.
[[nodiscard]] net::Response send_once(net::Request submission);

/// A run whose driver is the launch's command, or a child of it.
[[nodiscard]] std::unique_ptr<Run> start_driver_here(const Plan& plan);

}  // namespace envship::cluster
