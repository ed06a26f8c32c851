// A run on YARN in cluster mode.
#pragma once

#include "cluster/run.hpp"

namespace envship::cluster {

[[nodiscard]] std::unique_ptr<Run> start_yarn_application(const Plan& plan, const Environ& variables);
[[nodiscard]] std::unique_ptr<Run> reopen_yarn_application(const Json& place, const Environ& variables);

/// Whether spark-submit stays until the application has ended.
[[nodiscard]] bool yarn_client_waits(const spark::Submission& submission);

}  // namespace envship::cluster
