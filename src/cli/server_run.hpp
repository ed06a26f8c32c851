#pragma once

#include "cli/client.hpp"

namespace envship::cli {

/// One of the team server's runs. Only those of its logs are fetched that have a sink.
class ServerRun final : public cluster::Run {
 public:
  ServerRun(const Client& client, const std::string& id)
      : client_(client), id_(id), path_("job-runs/" + net::escape(id)) {}

  [[nodiscard]] std::string name() const override { return "run " + id_; }
  [[nodiscard]] std::optional<int> poll(const cluster::Output& output) override;
  [[nodiscard]] std::chrono::milliseconds poll_interval() const override { return std::chrono::milliseconds(250); }
  void stop() override { client_.call("POST", path_ + "/kill"); }

  /// As of the last poll.
  [[nodiscard]] const Json& record() const { return record_; }

 private:
  const Client& client_;
  std::string id_;
  std::string path_;
  Json record_ = Json::object();
  std::uint64_t stdout_shown_ = 0;
  std::uint64_t stderr_shown_ = 0;
};

/// For `--wait`: the run's record once it has ended, with a status of 1 unless it has succeeded.
[[nodiscard]] Result started_run(const Client& client, const std::string& id, bool wait);

}  // namespace envship::cli
