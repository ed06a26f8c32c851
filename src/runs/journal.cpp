#include "runs/journal.hpp"

#include "base/machine.hpp"
#include "base/report.hpp"

namespace envship::runs {

Journal::Journal(RunFolder folder, Record record)
    : folder_(std::move(folder)), lock_(folder_.try_to_keep()), record_(std::move(record)) {
  record_.host = host_name();
  record_.started = std::time(nullptr);
  folder_.write(record_);
}

Journal::Journal(RunFolder folder, Fd lock)
    : folder_(std::move(folder)), lock_(std::move(lock)), record_(folder_.read()) {
  if (!record_.can_be_reopened()) return;
  // The cluster will send again whatever came after the bookmark.
  stdout_.cut_back_to(record_.stdout_size);
  if (record_.bookmark.covers_stderr) stderr_.cut_back_to(record_.stderr_size);
  record_.host = host_name();
  record_.explanation = {};
  folder_.write(record_);
}

Record Journal::record() const {
  const std::scoped_lock lock(mutex_);
  return record_;
}

cluster::Output Journal::before(const cluster::Output& next) {
  const auto logging = [this](LogWriter& log, const Sink& sink) -> Sink {
    return [this, &log, sink](std::string_view bytes) {
      {
        const std::scoped_lock lock(mutex_);
        log.append(bytes);
      }
      sink(bytes);
    };
  };
  return {.out = logging(stdout_, next.out),
          .err = logging(stderr_, next.err),
          .bookmark = [this, next](const cluster::Bookmark& bookmark) {
            keep(bookmark);
            next.bookmark(bookmark);
          }};
}

void Journal::keep(const cluster::Bookmark& bookmark) {
  const std::scoped_lock lock(mutex_);
  // An older bookmark is as good as a new one, since it comes with the size that the log had.
  const bool is_recent = std::chrono::steady_clock::now() - saved_ < std::chrono::seconds(1);
  if (record_.is_accepted() && (is_recent || bookmark.place == record_.bookmark.place)) return;
  record_.bookmark = bookmark;
  record_.stdout_size = stdout_.size();
  record_.stderr_size = stderr_.size();
  save();
}

void Journal::end(std::string outcome, int exit_status, Explanation explanation) {
  const std::scoped_lock lock(mutex_);
  record_.outcome = std::move(outcome);
  record_.exit_status = exit_status;
  record_.explanation = std::move(explanation);
  record_.ended = std::time(nullptr);
  record_.bookmark.place = {};
  save();
}

void Journal::give_up(Explanation why) {
  const std::scoped_lock lock(mutex_);
  record_.explanation = std::move(why);
  save();
}

/// The job matters more than its record.
void Journal::save() {
  saved_ = std::chrono::steady_clock::now();
  try {
    folder_.write(record_);
  } catch (const std::exception& error) {
    report::warn(std::format("{}; the run's record is out of date", error.what()));
  }
}

}  // namespace envship::runs
