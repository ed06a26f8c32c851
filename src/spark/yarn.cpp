#include <thread>

#include "base/report.hpp"
#include "spark/runner.hpp"

namespace envship::spark {
namespace {

using namespace std::chrono_literals;

class Application {
 public:
  Application(const net::HadoopSettings& hadoop, std::string tag, const Output& output)
      : hadoop_(hadoop), output_(output), tag_(std::move(tag)) {}

  /// spark-submit says 1 for any failure. The job's own status is in YARN's diagnostics.
  std::optional<int> exit_status() {
    constexpr std::string_view mark = "User application exited with ";
    const Version status(replace_all(cut(field("diagnostics"), mark).second, "status ", ""));
    return status.empty() ? std::nullopt : std::optional(status[0]);
  }

  /// Shows what the driver has printed since the last call, and returns how much there is in all.
  std::size_t show_new_output() {
    const std::string logs = field("amContainerLogs");
    const std::string container = cut(cut(logs, "/containerlogs/").second, "/").first;
    if (container.empty()) return 0;
    net::Request request = hadoop_.request(
        "GET", std::format("{}/ws/v1/node/containerlogs/{}/stdout?format=text", net::Url(logs).origin(), container));
    request.follow_redirects = true;
    request.attempts = 1;
    const net::Response response = net::send(request);
    if (!response.ok()) return 0;
    reached_logs_ = true;
    // Hadoop 3 wraps the log in a header and a footer.
    std::string text =
        response.body.contains("LogContents:\n") ? cut(response.body, "LogContents:\n").second : response.body;
    text.resize(std::min(text.rfind("End of LogType:"), text.size()));
    std::size_t& shown = shown_[container];
    if (text.size() > shown) output_.out(std::string_view(text).substr(std::exchange(shown, text.size())));
    return text.size();
  }

  void show_last_output() {
    try {
      show_new_output();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the yarn command is tried next
    }
    if (reached_logs_ || id_.empty()) return;
    const Strings command{"yarn", "logs", "-applicationId", id_, "-am", "-1", "-log_files", "stdout"};
    if (find_program("yarn")) return output_.out(run({.arguments = command}).out);
    report::warn("cannot fetch the driver's output; see it with: " + shell_line(command));
  }

  void kill() {
    if (field("id").empty()) return;
    net::Request request = hadoop_.request("PUT", std::format("{}/ws/v1/cluster/apps/{}/state?", manager_, id_));
    request.headers.emplace_back("Content-Type: application/json");
    request.body = R"({"state":"KILLED"})";
    const Strings command{"yarn", "application", "-kill", id_};
    if (!net::send(request).ok() && (!find_program("yarn") || run({.arguments = command}).status != 0)) {
      throw Error("cannot stop {}, which is still running", id_).hint("run: {}", shell_line(command));
    }
    report::note("Killed " + id_);
  }

 private:
  /// One field of the application's report. It is empty until YARN knows the application.
  std::string field(const char* name) {
    for (const auto& manager : hadoop_.resource_managers()) {
      net::Request request =
          hadoop_.request("GET", std::format("{}/ws/v1/cluster/apps?applicationTags={}", manager, tag_));
      request.headers.emplace_back("Accept: application/json");
      request.attempts = 1;
      try {
        const net::Response response = net::send(request);
        if (!response.ok()) continue;  // A standby redirects.
        const Json report = response.json().value(Json::json_pointer("/apps/app/0"), Json::object());
        id_ = report.value("id", "");
        manager_ = manager;
        return report.value(name, "");
      } catch (const net::Unreachable&) {
        continue;  // The other one may be up.
      }
    }
    return "";
  }

  const net::HadoopSettings& hadoop_;
  const Output& output_;
  std::string tag_;
  std::string id_;
  std::string manager_;
  std::map<std::string, std::size_t> shown_;
  bool reached_logs_ = false;
};

}  // namespace

int run_on_yarn(const Command& submit, const std::string& tag, const net::HadoopSettings& hadoop,
                const Output& output) {
  Application application(hadoop, tag, output);
  bool interrupted = false;
  int status = 0;
  {
    const std::jthread follower([&](const std::stop_token& stop) {
      // The NodeManager sends the whole log each time, so a long one is asked for less often.
      for (auto wait = 1000ms; !stop.stop_requested(); std::this_thread::sleep_for(20ms)) {
        wait -= 20ms;
        if (wait > 0ms) continue;
        try {
          wait = 1000ms + (1ms * (application.show_new_output() / 1000));
        } catch (const std::exception&) {
          wait = 3000ms;
        }
      }
    });
    status = run_in_foreground(submit, output.out, output.err, interrupted);
  }
  if (interrupted) {
    application.kill();
    return interrupted_status;
  }
  application.show_last_output();
  return status == 0 ? 0 : application.exit_status().value_or(status);
}

}  // namespace envship::spark
