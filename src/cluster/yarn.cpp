#include <thread>

#include "base/report.hpp"
#include "cluster/run.hpp"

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

  /// Shows what the driver has printed since the last call, and returns how much there is in all. Nothing where its
  /// NodeManager does not say.
  std::optional<std::size_t> show_new_output() {
    const std::string logs = field("amContainerLogs");
    const std::string container = cut(cut(logs, "/containerlogs/").second, "/").first;
    if (container.empty()) return std::nullopt;
    if (std::exchange(container_, container) != container) shown_ = 0;
    net::Request request = hadoop_.request(
        "GET", std::format("{}/ws/v1/node/containerlogs/{}/stdout?format=text", net::Url(logs).origin(), container));
    request.follow_redirects = true;
    request.attempts = 1;
    try {
      const net::Response response = net::send(request);
      return response.ok() ? std::optional(show_rest_of(response.body)) : std::nullopt;
    } catch (const net::Unreachable&) {
      return std::nullopt;
    }
  }

  /// Aggregation takes the log from its NodeManager soon after the job ends.
  void show_last_output() {
    if (show_new_output() || id_.empty()) return;
    const Strings command{"yarn", "logs", "-applicationId", id_, "-am", "-1", "-log_files", "stdout"};
    const Outcome outcome = find_program("yarn") ? run({.arguments = command}) : Outcome{.status = 127};
    if (outcome.status == 0) {
      show_rest_of(outcome.out);
    } else {
      report::warn("cannot fetch the end of the driver's output; see it with: " + shell_line(command));
    }
  }

  /// For when the ResourceManager's web address is unknown or closed.
  void take_id_from(std::string_view output) {
    // Only in the client's own sentences, since a job's arguments may name another application.
    for (const auto* sentence : {"Submitting application ", "Submitted application ", "Application report for "}) {
      const std::string rest = cut(output, std::string(sentence) + "application_").second;
      if (id_.empty() && !rest.empty()) id_ = "application_" + rest.substr(0, rest.find_first_not_of("0123456789_"));
    }
  }

  void kill() {
    if (field("id").empty() && id_.empty()) {
      report::warn("if YARN has accepted the job, it is still running; see `yarn application -list -appTags " + tag_ +
                   "`");
      return;
    }
    const Strings command{"yarn", "application", "-kill", id_};
    if (!ask_manager_to_kill() && (!find_program("yarn") || run({.arguments = command}).status != 0)) {
      throw Error("cannot stop {}, which is still running", id_).hint("run: {}", shell_line(command));
    }
    report::note("Killed " + id_);
  }

 private:
  bool ask_manager_to_kill() {
    if (manager_.empty()) return false;
    net::Request request = hadoop_.request("PUT", std::format("{}/ws/v1/cluster/apps/{}/state?", manager_, id_));
    request.headers.emplace_back("Content-Type: application/json");
    request.body = R"({"state":"KILLED"})";
    return net::send(request).ok();
  }

  std::size_t show_rest_of(const std::string& log) {
    // Hadoop 3 wraps the log in a header and a footer.
    std::string text = log.contains("LogContents:\n") ? cut(log, "LogContents:\n").second : log;
    text.resize(std::min(text.rfind("End of LogType:"), text.size()));
    if (text.size() > shown_) output_.out(std::string_view(text).substr(std::exchange(shown_, text.size())));
    return text.size();
  }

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
        id_ = report.value("id", id_);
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
  std::string container_;
  std::size_t shown_ = 0;
};

}  // namespace

int run_on_yarn(const Command& submit, const std::string& tag, const net::HadoopSettings& hadoop,
                const Output& output) {
  Application application(hadoop, tag, output);
  bool interrupted = false;
  int status = 0;
  std::string opening;  // Of what spark-submit says, which names the application.
  const auto keeping = [&](const Sink& sink) {
    return [&](std::string_view bytes) {
      if (opening.size() < 1 << 20) opening += bytes;
      sink(bytes);
    };
  };
  {
    const std::jthread follower([&](const std::stop_token& stop) {
      // The NodeManager sends the whole log each time, so a long one is asked for less often.
      for (auto wait = 1000ms; !stop.stop_requested(); std::this_thread::sleep_for(20ms)) {
        wait -= 20ms;
        if (wait > 0ms) continue;
        try {
          wait = 1000ms + (1ms * (application.show_new_output().value_or(0) / 1000));
        } catch (const std::exception&) {
          wait = 3000ms;
        }
      }
    });
    status = run_in_foreground(submit, keeping(output.out), keeping(output.err), interrupted);
  }
  application.take_id_from(opening);
  if (interrupted) {
    application.kill();
    return interrupted_status;
  }
  application.show_last_output();
  return status == 0 ? 0 : application.exit_status().value_or(status);
}

}  // namespace envship::spark
