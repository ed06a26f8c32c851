// What this machine remembers of each submit: a folder with a record, the two logs and a lock.
#pragma once

#include "cluster/run.hpp"

namespace envship::runs {

inline constexpr int record_format = 1;

/// What a failure leaves on the screen.
struct Explanation {
  std::string traceback;
  std::string cause;
  std::string fix;
};
ENVSHIP_JSON(Explanation, traceback, cause, fix)

struct Record {
  int format = record_format;
  std::string id;
  std::string job;
  Strings arguments;
  std::string master;
  std::string deploy_mode;
  std::string environment;  ///< The manifest's id.
  std::string release;
  std::string checkout;
  std::string user;
  std::string host;  ///< That of its keeper.
  std::int64_t started = 0;

  cluster::Bookmark bookmark;     ///< It has no name until the cluster has accepted the job.
  std::uint64_t stdout_size = 0;  ///< When the bookmark was taken.
  std::uint64_t stderr_size = 0;

  std::string outcome;  ///< "succeeded", "failed", "killed" or "unknown". Empty until the run has ended.
  std::int64_t ended = 0;
  int exit_status = 0;
  Explanation explanation;  ///< Of a failure or, for a run that has not ended, of why its keeper gave up.

  [[nodiscard]] bool has_ended() const { return !outcome.empty(); }
  [[nodiscard]] bool is_accepted() const { return !bookmark.name.empty(); }
  [[nodiscard]] bool was_given_up() const { return !has_ended() && !explanation.cause.empty(); }
  [[nodiscard]] bool can_be_reopened() const { return !has_ended() && !bookmark.place.is_null(); }
};
ENVSHIP_JSON(Record, format, id, job, arguments, master, deploy_mode, environment, release, checkout, user, host,
             started, bookmark, stdout_size, stderr_size, outcome, ended, exit_status, explanation)

class RunFolder {
 public:
  explicit RunFolder(fs::path path) : path_(std::move(path)) {}

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] std::string id() const { return path_.filename(); }
  [[nodiscard]] fs::path stdout_log() const { return path_ / "stdout"; }
  [[nodiscard]] fs::path stderr_log() const { return path_ / "stderr"; }
  [[nodiscard]] fs::path record_file() const { return path_ / "run.json"; }

  [[nodiscard]] Record read() const;
  void write(const Record& record) const;

  /// Makes this process the run's keeper for as long as the result is open. It is closed if another process is.
  [[nodiscard]] Fd try_to_keep() const;
  /// The process that follows the run, and alone writes to this folder. That process itself must not ask, since
  /// closing any descriptor of a file gives up the lock on it.
  [[nodiscard]] std::optional<pid_t> keeper() const;

 private:
  fs::path path_;
};

/// Whether this is the id of a run that envship has submitted itself. The team server numbers its own.
[[nodiscard]] bool is_run_id(std::string_view id);

/// All the runs that a user has submitted from here.
class History {
 public:
  explicit History(const fs::path& state_folder) : root_(state_folder / "envship/runs") {}

  [[nodiscard]] RunFolder create(const std::string& id) const;
  [[nodiscard]] RunFolder find(const std::string& id) const;
  [[nodiscard]] std::vector<RunFolder> all() const;
  void forget_old_runs() const;

  /// `submission` is a key of all that was submitted.
  void note_submission(const std::string& submission, const std::string& id) const;
  /// An earlier run of the same submission, that may be running although its submitter was never told so, or was told
  /// of an error.
  [[nodiscard]] std::optional<std::string> run_in_doubt(const std::string& submission) const;

 private:
  fs::path root_;
};

}  // namespace envship::runs
