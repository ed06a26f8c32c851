#include "cluster/yarn_application.hpp"

#include <mutex>
#include <thread>

#include "base/report.hpp"
#include "net/hadoop.hpp"

namespace envship::cluster {
namespace {

using namespace std::chrono_literals;

/// What spark-submit has said. It is all that is known where the ResourceManager's web address is unknown or closed.
class ClientWords {
 public:
  [[nodiscard]] Sink before(const Sink& sink) {
    return [this, sink](std::string_view bytes) {
      take(bytes);
      sink(bytes);
    };
  }

  [[nodiscard]] std::string application() const {
    const std::scoped_lock lock(mutex_);
    return application_;
  }
  [[nodiscard]] bool was_accepted() const { return was_accepted_; }
  [[nodiscard]] bool lost_touch() const { return lost_touch_; }

 private:
  void take(std::string_view bytes) {
    const std::scoped_lock lock(mutex_);
    pending_ += bytes;
    const std::size_t whole = pending_.rfind('\n') + 1;
    for (const std::string& line : lines(std::string_view(pending_).substr(0, whole))) take_line(line);
    pending_.erase(0, whole);
  }

  void take_line(const std::string& line) {
    // Only the client's own sentences, since a job's arguments may name another application.
    for (const std::string sentence :
         {"Submitting application ", "Submitted application ", "Application report for "}) {
      const std::string rest = cut(line, sentence + "application_").second;
      if (rest.empty()) continue;
      if (application_.empty()) application_ = "application_" + rest.substr(0, rest.find_first_not_of("0123456789_"));
      if (!sentence.starts_with("Submitting")) was_accepted_ = true;
    }
    // Until it has named the application, only a connection that broke can have carried a submission.
    const bool is_fatal = line.starts_with("Exception in thread \"main\" java.");
    const bool has_broken = contains_any(line, {"SocketTimeoutException", "SocketException", "EOFException"});
    if (line.contains("Failed to contact YARN") || (is_fatal && (has_broken || !application_.empty())))
      lost_touch_ = true;
  }

  mutable std::mutex mutex_;
  std::string pending_;
  std::string application_;
  std::atomic<bool> was_accepted_ = false;
  std::atomic<bool> lost_touch_ = false;
};

struct ApplicationPlace {
  std::string tag;
  std::string id;
  Strings managers;  ///< The web addresses of the ResourceManagers.
  bool uses_kerberos = false;
  std::string conf_folder;  ///< For the `yarn` command.
  std::string container;    ///< The driver's. Each attempt has a new one.
  std::size_t shown = 0;    ///< Of that container's stdout.
};
ENVSHIP_JSON(ApplicationPlace, tag, id, managers, uses_kerberos, conf_folder, container, shown)

bool has_ended(const Json& report) { return one_of(report.value("state", ""), {"FINISHED", "FAILED", "KILLED"}); }

/// spark-submit says 1 for any failure. The job's own status is in YARN's diagnostics.
int exit_status_in(const Json& report) {
  if (report.value("finalStatus", "") == "SUCCEEDED") return 0;
  if (report.value("finalStatus", "") == "KILLED") return interrupted_status;
  const std::string rest =
      replace_all(cut(report.value("diagnostics", ""), "User application exited with ").second, "status ", "");
  return static_cast<int>(to_number(rest.substr(0, rest.find_first_not_of("0123456789"))).value_or(1));
}

/// In cluster mode spark-submit shows none of the driver's output, and leaves the job running on Ctrl-C. So the
/// application is looked up in YARN's REST interface, by a tag that only it has.
class Application final : public Run {
 public:
  explicit Application(ApplicationPlace place, const Plan* plan = nullptr)
      : place_(std::move(place)),
        hadoop_({{"spark.hadoop.hadoop.security.authentication", place_.uses_kerberos ? "kerberos" : "simple"}}) {
    if (plan == nullptr) return;
    launch_ = plan->launch;
    client_waits_ = yarn_client_waits(plan->submission);
  }

  [[nodiscard]] std::string name() const override { return place_.id.empty() ? "the job" : place_.id; }
  /// The NodeManager sends the whole log each time, so a long one is asked for less often.
  [[nodiscard]] std::chrono::milliseconds poll_interval() const override {
    return 1000ms + (1ms * (place_.shown / 1000));
  }

  [[nodiscard]] std::optional<int> poll(const Output& output) override {
    output_ = output;
    if (const auto launch = std::exchange(launch_, std::nullopt)) {
      output.bookmark({.place = place_});
      const int status = run_client(*launch);
      if (client_has_last_word(status)) {
        show_last_output(Json::object());
        return status;
      }
    }
    const Json report = ask_for_report();
    if (report.empty()) throw RunError(RunError::Fate::forgotten_by_cluster, Error("YARN no longer knows {}", name()));
    if (!has_ended(report)) {
      show_progress(report);
      return std::nullopt;
    }
    show_last_output(report);
    return exit_status_in(report);
  }

  void stop() override {
    if (try_for_report().empty() && place_.id.empty()) {
      report::warn("if YARN has accepted the job, it is still running; see `yarn application -list -appTags " +
                   place_.tag + "`");
      return;
    }
    const Strings command{"yarn", "application", "-kill", place_.id};
    if (!ask_manager_to_kill() && run_yarn(command).status != 0)
      throw Error("cannot stop {}, which is still running", place_.id).hint("run: {}", shell_line(command));
    report::note("Killed " + place_.id);
  }

 private:
  int run_client(const Launch& launch) {
    const std::jthread follower([this](const std::stop_token& stop) { show_progress_until(stop); });
    return run_command(launch, {client_.before(output_.out), client_.before(output_.err)});
  }

  void show_progress_until(const std::stop_token& stop) {
    for (auto wait = poll_interval(); !stop.stop_requested(); std::this_thread::sleep_for(20ms)) {
      wait -= 20ms;
      const bool has_news = client_.was_accepted() && !is_accepted_;
      if (wait > 0ms && !has_news) continue;
      try {
        if (has_news) note_acceptance();
        show_progress(try_for_report());
        wait = poll_interval();
      } catch (const std::exception&) {
        wait = 3000ms;
      }
    }
  }

  /// Its end is not the application's where it was told not to wait, was killed, or lost the network.
  bool client_has_last_word(int status) {
    if (client_.was_accepted() || (status == 0 && !client_waits_)) note_acceptance();
    if (!try_for_report().empty()) return false;
    if (!manager_.empty()) return true;
    if (status == 0) return client_waits_;
    return !client_.lost_touch() && (status <= 128 || place_.id.empty());
  }

  void note_acceptance() {
    if (place_.id.empty()) place_.id = client_.application();
    if (!std::exchange(is_accepted_, true)) report::note("YARN has accepted " + name());
    output_.bookmark({name(), place_});
  }

  void show_progress(const Json& report) {
    const std::string state = report.value("state", "");
    if (!one_of(state, {"ACCEPTED", "RUNNING"})) return;
    note_acceptance();
    if (state == "RUNNING" && !std::exchange(is_running_, true))
      report::note(std::format("{} is running: {}", name(), report.value("trackingUrl", "")));
    show_new_output(report);
  }

  /// Shows what the driver has printed since the last call. False where its NodeManager does not say.
  bool show_new_output(const Json& report) {
    const std::string logs = report.value("amContainerLogs", "");
    const std::string container = cut(cut(logs, "/containerlogs/").second, "/").first;
    if (container.empty()) return false;
    if (std::exchange(place_.container, container) != container) place_.shown = 0;
    net::Request request = hadoop_.request(
        "GET", std::format("{}/ws/v1/node/containerlogs/{}/stdout?format=text", net::Url(logs).origin(), container));
    request.follow_redirects = true;
    request.attempts = 1;
    try {
      const net::Response response = net::send(request);
      if (response.ok()) show_rest_of(response.body);
      return response.ok();
    } catch (const net::Unreachable&) {
      return false;
    }
  }

  /// Aggregation takes the log from its NodeManager soon after the job ends.
  void show_last_output(const Json& report) {
    if (show_new_output(report) || !is_accepted_) return;
    const Strings command{"yarn", "logs", "-applicationId", place_.id, "-am", "-1", "-log_files", "stdout"};
    if (const Outcome outcome = run_yarn(command); outcome.status == 0) {
      show_rest_of(outcome.out);
    } else {
      report::warn("cannot fetch the end of the driver's output; see it with: " + shell_line(command));
    }
  }

  void show_rest_of(const std::string& log) {
    // Hadoop 3 wraps the log in a header and a footer.
    std::string text = log.contains("LogContents:\n") ? cut(log, "LogContents:\n").second : log;
    text.resize(std::min(text.rfind("End of LogType:"), text.size()));
    if (text.size() <= place_.shown) return;
    output_.out(std::string_view(text).substr(std::exchange(place_.shown, text.size())));
    note_acceptance();
  }

  [[nodiscard]] Outcome run_yarn(const Strings& arguments) const {
    if (!find_program("yarn")) return {.status = 127};
    Command command{.arguments = arguments};
    if (!place_.conf_folder.empty()) command.variables["HADOOP_CONF_DIR"] = place_.conf_folder;
    return run(command);
  }

  bool ask_manager_to_kill() {
    if (manager_.empty()) return false;
    net::Request request = hadoop_.request("PUT", std::format("{}/ws/v1/cluster/apps/{}/state?", manager_, place_.id));
    request.headers.emplace_back("Content-Type: application/json");
    request.body = R"({"state":"KILLED"})";
    return net::send(request).ok();
  }

  /// It is empty until YARN knows the application.
  Json ask_for_report() {
    if (place_.id.empty()) place_.id = client_.application();
    manager_.clear();
    for (const auto& manager : place_.managers) {
      net::Request request =
          hadoop_.request("GET", std::format("{}/ws/v1/cluster/apps?applicationTags={}", manager, place_.tag));
      request.headers.emplace_back("Accept: application/json");
      request.attempts = 1;
      try {
        const net::Response response = net::send(request);
        if (!response.ok() || !response.json().contains("apps")) continue;  // A standby redirects.
        Json report = response.json().value(Json::json_pointer("/apps/app/0"), Json::object());
        place_.id = report.value("id", place_.id);
        manager_ = manager;
        return report;
      } catch (const net::Unreachable&) {
        continue;  // The other one may be up.
      }
    }
    throw net::Unreachable("no ResourceManager answers at {}", join(place_.managers, " or "));
  }

  Json try_for_report() {
    try {
      return ask_for_report();
    } catch (const net::Unreachable&) {
      return Json::object();
    }
  }

  ApplicationPlace place_;
  net::HadoopSettings hadoop_;
  std::optional<Launch> launch_;  ///< Until it has been run.
  bool client_waits_ = true;
  ClientWords client_;
  Output output_;
  std::string manager_;  ///< The one that answered the last question, if any did.
  bool is_accepted_ = !place_.id.empty();
  bool is_running_ = false;
};

}  // namespace

std::unique_ptr<Run> start_yarn_application(const Plan& plan, const Environ& variables) {
  const net::HadoopSettings hadoop(plan.submission.properties(true));
  const auto conf_folder = variables.get("HADOOP_CONF_DIR").or_else([&] { return variables.get("YARN_CONF_DIR"); });
  return std::make_unique<Application>(ApplicationPlace{.tag = plan.run_name,
                                                        .managers = hadoop.resource_managers(),
                                                        .uses_kerberos = hadoop.uses_kerberos(),
                                                        .conf_folder = conf_folder ? full_path(*conf_folder) : ""},
                                       &plan);
}

std::unique_ptr<Run> reopen_yarn_application(const Json& place, const Environ& /*variables*/) {
  return std::make_unique<Application>(place.get<ApplicationPlace>());
}

bool yarn_client_waits(const spark::Submission& submission) {
  return lower(submission.get("spark.yarn.submit.waitAppCompletion")) != "false";
}

}  // namespace envship::cluster
