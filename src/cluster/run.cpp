#include "cluster/run.hpp"

#include "base/report.hpp"
#include "cluster/driver_link.hpp"

namespace envship::cluster {
namespace {

RunError unconfirmed(std::string_view why) {
  return {RunError::Fate::may_be_running, Error("no reply came to the submission: {}", why)
                                              .hint("the job may have started, so look before you submit it again")};
}

class DriverHere final : public Run {
 public:
  explicit DriverHere(const Plan& plan) : launch_(plan.launch) {
    make_folders(launch_.command.folder);  // A resource of the server's cannot hold an empty one.
    if (!plan.driver_link.empty())
      link_.emplace(launch_.command.folder / plan.driver_link, plan.locations.local_launcher);
    // Extracting then overlaps the JVM's start.
    start_detached(
        {.arguments = {plan.locations.local_launcher, "--envship-unpack"}, .variables = launch_.command.variables},
        "/dev/null");
  }

  [[nodiscard]] std::string name() const override { return "the driver"; }
  [[nodiscard]] std::optional<int> poll(const Output& output) override {
    output.bookmark({.name = name()});
    return run_command(launch_, output);
  }
  void stop() override {}  // The signal has been passed on to it, and it has ended.

 private:
  Launch launch_;
  std::optional<DriverLink> link_;
};

}  // namespace

int watch(Run& run, const Output& output) {
  constexpr std::chrono::minutes patience(5);
  std::optional<std::chrono::steady_clock::time_point> lost;
  for (;; net::pause(run.poll_interval())) {
    try {
      if (const auto status = run.poll(output)) return *status;
      lost.reset();
    } catch (const net::Unreachable& error) {
      const auto now = std::chrono::steady_clock::now();
      if (!lost) report::warn(std::format("{}; still waiting for {}", error.what(), run.name()));
      if (now - lost.emplace(lost.value_or(now)) <= patience) continue;
      throw RunError(
          RunError::Fate::may_be_running,
          Error("{}", error.what()).hint("{} may still be running, so look before you submit it again", run.name()));
    }
  }
}

int follow(Run& run, const Output& output) {
  try {
    return watch(run, output);
  } catch (const Interrupted&) {
    take_interrupt();
    run.stop();
    return interrupted_status;
  }
}

int run_command(const Launch& launch, const Output& output) {
  spark::write_private_files(launch.private_files);
  bool interrupted = false;
  const int status = run_in_foreground(launch.command, output.out, output.err, interrupted);
  // A shell, which has the terminal, survives Ctrl-C. So may a job that handles the signal and has a status to give.
  const bool ended_by_signal = status <= 1 || status > 128;
  if (interrupted && output.out && ended_by_signal) throw Interrupted();
  return status;
}

net::Response send_once(net::Request submission) {
  submission.attempts = 1;
  submission.outlasts_ctrl_c = true;  // Only the reply says which job to stop.
  try {
    net::Response response = net::send(submission);
    // Envoy says 503 where other gateways say 502.
    const bool is_from_gateway = response.status == 502 || response.status == 504 ||
                                 (response.status == 503 && response.body.contains("connection termination"));
    if (is_from_gateway) throw unconfirmed(response.summary());
    return response;
  } catch (const net::Unreachable& error) {
    if (error.was_sent) throw unconfirmed(error.what());
    throw;
  }
}

std::unique_ptr<Run> start_driver_here(const Plan& plan) { return std::make_unique<DriverHere>(plan); }

}  // namespace envship::cluster
