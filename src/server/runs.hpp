#pragma once

#include "server/jobs.hpp"
#include "server/site.hpp"

namespace envship::server {

/// The queue of runs. A run's process belongs to its folder, not to the server: it holds a lock there while it
/// lives and leaves its exit status there, so a restarted server finds out what became of it.
class Runs {
 public:
  Runs(Database& database, Resources& resources, Jobs& jobs, const Site& site)
      : database_(database), resources_(resources), jobs_(jobs), site_(site), worker_([this] { advance(); }) {}

  /// Returns {"id": ...}. A request id that has been seen gives 409 with the earlier run's id.
  Json start(const std::string& job, const Json& request, const std::string& user);
  /// Starts a run again, with the files, environment and settings that it had.
  Json repeat(const std::string& id, const std::string& user);
  /// The record's text.
  [[nodiscard]] std::string describe(const std::string& id) const;
  void kill(const std::string& id);
  [[nodiscard]] fs::path log_of(const std::string& id, const std::string& type) const;

 private:
  Json enqueue(const Json& snapshot, const Json& request_id, const std::string& user);
  void advance();
  void launch(const Json& run);
  void observe(const Json& run);
  void update(const Json& id, const Json& changes);
  [[nodiscard]] fs::path folder_of(const Json& id) const { return site_.data / "runs" / to_text(id); }

  Database& database_;
  Resources& resources_;
  Jobs& jobs_;
  const Site& site_;
  std::mutex processes_;  ///< Keeps a kill from crossing a launch.
  Worker worker_;
};

/// The arguments of `envship submit` for a snapshot whose files are in `mount`. Settings go to a file, as they may be
/// secret.
[[nodiscard]] Strings submit_arguments(const Json& snapshot, const Site& site, const fs::path& mount,
                                       const fs::path& settings_file);

}  // namespace envship::server
