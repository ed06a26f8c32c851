#include "server/site.hpp"

#include <mutex>

#include "base/helpers.hpp"
#include "base/report.hpp"

namespace envship::server {

Command Site::envship(const std::string& command, const Strings& arguments) const {
  Command call{
      .arguments = {own_executable(), command},
      .variables = {
          {"ENVSHIP_SETTINGS_DIR", settings_folder}, {"ENVSHIP_SERVER", std::nullopt}, {"PYTHONUNBUFFERED", "1"}}};
  call.arguments.append_range(cluster_arguments);
  call.arguments.append_range(arguments);
  return call;
}

Worker::Worker(std::function<void()> turn)
    : thread_([this, turn = std::move(turn)](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          try {
            turn();
          } catch (const Interrupted&) {
            return;
          } catch (const std::exception& error) {
            report::warn(error.what());
          }
          std::unique_lock lock(mutex_);
          nudged_.wait_for(lock, stop, std::chrono::milliseconds(250), [this] { return wanted_; });
          wanted_ = false;
        }
      }) {}

void Worker::nudge() {
  const std::scoped_lock lock(mutex_);
  wanted_ = true;
  nudged_.notify_one();
}

}  // namespace envship::server
