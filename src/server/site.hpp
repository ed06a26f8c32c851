#pragma once

#include <condition_variable>
#include <functional>
#include <thread>

#include "base/process.hpp"

namespace envship::server {

/// Where the server keeps things, and how it calls envship. Builds and runs are child processes of the ordinary
/// commands: a fault in one cannot take the server down, and a run outlives a restart.
struct Site {
  fs::path data;
  fs::path settings_folder;  ///< Where the server was started, and so where its envship.toml is found.
  Strings cluster_arguments;
  int most_runs = 2;

  [[nodiscard]] Command envship(const std::string& command, const Strings& arguments) const;
  [[nodiscard]] fs::path environments() const { return data / "environments"; }
};

/// Calls a function in the background, when nudged and every so often. A failure is logged.
class Worker {
 public:
  explicit Worker(std::function<void()> turn);
  void nudge();

 private:
  std::mutex mutex_;
  std::condition_variable_any nudged_;
  bool wanted_ = true;
  std::jthread thread_;
};

}  // namespace envship::server
