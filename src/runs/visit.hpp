// Coming back to a run, from another process than its keeper.
#pragma once

#include "runs/record.hpp"

namespace envship::runs {

/// "starting", "running", or the run's outcome. It is "unknown" too where no process follows the run.
[[nodiscard]] std::string state_of(const RunFolder& run, const Record& record);

/// Gives a new keeper to each run that is on a cluster and has lost its own, and a moment to catch up.
void revive(const std::vector<RunFolder>& runs);

/// Calls `meanwhile` now and then until the run has ended, and once more after that. Throws where its end cannot be
/// learned.
Record wait_for_end(const RunFolder& run, const std::function<void()>& meanwhile);

/// Returns once the run has ended.
Record stop(const RunFolder& run);

}  // namespace envship::runs
