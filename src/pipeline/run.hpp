#pragma once

#include "cluster/backend.hpp"
#include "project/place.hpp"

namespace envship::pipeline {

/// Runs the job, or the shell if there is none, and returns its exit status. After a known failure it adds the cause.
[[nodiscard]] int run(const cluster::Backend& backend, const cluster::Plan& plan, const cluster::Output& output,
                      const std::optional<project::Place>& project = {});

}  // namespace envship::pipeline
