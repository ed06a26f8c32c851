#pragma once

#include "cluster/run.hpp"
#include "pipeline/deliver.hpp"

namespace envship::steps {

/// Build, check and ship, then say in one line what that took.
[[nodiscard]] Shipped make_ready(Context& context, const spark::Cluster& cluster, std::optional<Prepared>& prepared);

/// What running the submission comes to: a command line, or a request. Secrets are left out.
[[nodiscard]] Json describe_run(Context& context, const spark::Cluster& cluster, const Shipped& shipped);

/// Runs the job, or the shell if there is none, and returns its exit status. After a known failure it adds the cause.
[[nodiscard]] int run_job(Context& context, const spark::Cluster& cluster, Shipped shipped,
                          const spark::Output& output);

}  // namespace envship::steps
