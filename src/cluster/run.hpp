// One runner for each way to submit. Each shows the job's output, stops the job on Ctrl-C, and returns its result.
#pragma once

#include "net/hadoop.hpp"
#include "spark/installation.hpp"
#include "spark/submission.hpp"

namespace envship::spark {

struct Output {
  Sink out;
  Sink err;
};

inline constexpr int interrupted_status = 130;

/// spark-submit, where the driver is its child.
[[nodiscard]] int run_here(const Command& submit, const Output& output);
/// spark-submit in cluster mode, which itself shows none of the driver's output and leaves the job running on Ctrl-C.
/// `tag` is one of the submission's spark.yarn.tags.
[[nodiscard]] int run_on_yarn(const Command& submit, const std::string& tag, const net::HadoopSettings& hadoop,
                              const Output& output);
/// The same, where spark-submit also exits 0 when the driver fails. The submission must name the driver's pod.
[[nodiscard]] int run_on_kubernetes(const Command& submit, const Submission& submission, const Output& output);

[[nodiscard]] Json livy_body(const Submission& submission);
[[nodiscard]] int run_on_livy(const std::string& url, const Submission& submission, const Output& output);

[[nodiscard]] Json dispatcher_body(const Submission& submission, const Version& spark);
[[nodiscard]] int run_on_dispatcher(const Submission& submission, const Version& spark, const Output& output);

/// The command that runs a job here, against a Spark Connect server, after giving its session the files.
[[nodiscard]] Command connect_command(const Installation& spark, const Submission& submission);

/// Calls `look` until it gives the job's status. A job outlives a restart of the server that is asked, and so does
/// this.
[[nodiscard]] int poll_until_done(const std::string& job, std::chrono::milliseconds interval,
                                  const std::function<std::optional<int>()>& look);

/// Runs `follow`. After Ctrl-C it calls `stop`, and returns the status for that.
[[nodiscard]] int stopping_on_interrupt(const std::function<int()>& follow, const std::function<void()>& stop);

}  // namespace envship::spark
