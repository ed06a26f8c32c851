#include "cli/server_run.hpp"

namespace envship::cli {

std::optional<int> ServerRun::poll(const cluster::Output& output) {
  record_ = client_.call("GET", path_);
  if (output.out) client_.read_log(path_ + "/logs?type=driver%2Fstdout&", stdout_shown_, output.out);
  if (output.err) client_.read_log(path_ + "/logs?type=driver%2Fstderr&", stderr_shown_, output.err);
  const std::string status = record_.value("status", "");
  if (one_of(status, {"starting", "running"})) return std::nullopt;
  return status == "succeeded" ? 0 : std::max(1, record_.value("exitCode", 1));
}

Result started_run(const Client& client, const std::string& id, bool wait) {
  if (!wait) return shown({{"id", Json::parse(id)}});
  ServerRun run(client, id);
  const int status = watch(run, {});
  Result result = shown(run.record());
  result.status = std::min(status, 1);
  return result;
}

}  // namespace envship::cli
