#pragma once

#include <mutex>

#include "runs/log.hpp"
#include "runs/record.hpp"

namespace envship::runs {

/// The keeper's side of a run's folder. Any thread may write to it.
class Journal {
 public:
  /// Starts the record of a new run.
  Journal(RunFolder folder, Record record);
  /// Takes over from a keeper that has gone. `lock` is that of `try_to_keep`.
  Journal(RunFolder folder, Fd lock);

  [[nodiscard]] const RunFolder& folder() const { return folder_; }
  [[nodiscard]] Record record() const;

  /// Writes everything down, and then passes it on.
  [[nodiscard]] cluster::Output before(const cluster::Output& next);

  void end(std::string outcome, int exit_status, Explanation explanation);
  /// The run goes on, for all that is known. Another keeper can take it up.
  void give_up(Explanation why);

 private:
  void keep(const cluster::Bookmark& bookmark);
  void save();

  RunFolder folder_;
  Fd lock_;
  Record record_;
  LogWriter stdout_{folder_.stdout_log()};
  LogWriter stderr_{folder_.stderr_log()};
  std::chrono::steady_clock::time_point saved_;
  mutable std::mutex mutex_;
};

}  // namespace envship::runs
