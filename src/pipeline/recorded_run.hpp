#pragma once

#include "pipeline/deliver.hpp"

namespace envship::pipeline {

/// Runs a delivered job as its keeper, with a record that `envship run` can come back to. If `on_detach` is set, it is
/// called once the cluster has accepted the job, and the keeper then leaves the user's terminal.
[[nodiscard]] int run_recorded(const config::Config& config, const cluster::Backend& backend, Delivery delivery,
                               const cluster::Output& screen, const std::function<void()>& on_detach);

/// If so, Spark's log is shown as it comes.
[[nodiscard]] bool user_has_set_logging(const config::Config& config, const fs::path& script);

/// The words that tell a user how to come back to a run.
[[nodiscard]] std::string how_to_come_back(std::string_view id);

}  // namespace envship::pipeline
