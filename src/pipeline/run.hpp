#pragma once

#include "cluster/backend.hpp"
#include "project/place.hpp"
#include "runs/journal.hpp"

namespace envship::pipeline {

struct RunOptions {
  std::optional<project::Place> project;
  runs::Journal* journal = nullptr;  ///< Of a run that is recorded.
  bool hides_chatter = false;
  bool is_in_checkout = true;  ///< A server's copy of a project is at a path that means nothing to its user.
};

/// Runs the job, or the shell if there is none, and returns its exit status. After a failure it adds the traceback and
/// the cause. With no sinks in `screen`, the job has the terminal.
[[nodiscard]] int run(const cluster::Backend& backend, const cluster::Plan& plan, const cluster::Output& screen,
                      const RunOptions& options = {});

/// Becomes the keeper of a run that is on a cluster and has none, and follows it to its end.
void resume(const runs::RunFolder& folder, const Environ& variables);

}  // namespace envship::pipeline
