#include <thread>

#include "base/report.hpp"
#include "cluster/backends.hpp"
#include "net/hadoop.hpp"

namespace envship::cluster {
namespace {

using namespace std::chrono_literals;

/// In cluster mode spark-submit shows none of the driver's output, and leaves the job running on Ctrl-C. So the
/// application is looked up in YARN's REST interface, by a tag that only it has.
class Application final : public Run {
 public:
  explicit Application(const Plan& plan)
      : launch_(plan.launch), hadoop_(plan.submission.properties(true)), tag_(plan.run_name) {}

  [[nodiscard]] std::string name() const override { return id_.empty() ? "the job" : id_; }

  [[nodiscard]] std::optional<int> poll(const Output& output) override {
    output_ = output;
    const int status = run_client();
    show_last_output();
    return status == 0 ? 0 : exit_status().value_or(status);
  }

  void stop() override { kill(); }

 private:
  int run_client() {
    const auto keeping = [this](const Sink& sink) {
      return [this, sink](std::string_view bytes) {
        if (opening_.size() < 1 << 20) opening_ += bytes;
        sink(bytes);
      };
    };
    const std::jthread follower([this](const std::stop_token& stop) { show_output_until(stop); });
    return run_command(launch_, {keeping(output_.out), keeping(output_.err)});
  }

  void show_output_until(const std::stop_token& stop) {
    // The NodeManager sends the whole log each time, so a long one is asked for less often.
    for (auto wait = 1000ms; !stop.stop_requested(); std::this_thread::sleep_for(20ms)) {
      wait -= 20ms;
      if (wait > 0ms) continue;
      try {
        wait = 1000ms + (1ms * (show_new_output().value_or(0) / 1000));
      } catch (const std::exception&) {
        wait = 3000ms;
      }
    }
  }

  /// spark-submit says 1 for any failure. The job's own status is in YARN's diagnostics.
  std::optional<int> exit_status() {
    const std::string rest =
        replace_all(cut(field("diagnostics"), "User application exited with ").second, "status ", "");
    return to_number(rest.substr(0, rest.find_first_not_of("0123456789"))).transform([](auto status) {
      return static_cast<int>(status);
    });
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
    take_id_from_client();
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
  void take_id_from_client() {
    // Only in the client's own sentences, since a job's arguments may name another application.
    for (const auto* sentence : {"Submitting application ", "Submitted application ", "Application report for "}) {
      const std::string rest = cut(opening_, std::string(sentence) + "application_").second;
      if (id_.empty() && !rest.empty()) id_ = "application_" + rest.substr(0, rest.find_first_not_of("0123456789_"));
    }
  }

  void kill() {
    take_id_from_client();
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

  Launch launch_;
  net::HadoopSettings hadoop_;
  Output output_;
  std::string opening_;  ///< Of what spark-submit says, which names the application.
  std::string tag_;
  std::string id_;
  std::string manager_;
  std::string container_;
  std::size_t shown_ = 0;
};

class Yarn final : public Backend {
 public:
  using Backend::Backend;

  /// NodeManagers keep a file of HDFS for later jobs, but never one that came from the submitter. So there is always a
  /// store.
  [[nodiscard]] Route route() const override {
    return Backend::route() == Route::from_here ? Route::layers_in_store : Backend::route();
  }
  /// YARN gives the driver every file before it starts, and makes each of them executable.
  [[nodiscard]] bool needs_boot_archive() const override { return false; }
  [[nodiscard]] std::string driver_variables_key() const override { return "spark.yarn.appMasterEnv."; }

  [[nodiscard]] std::string send(const Locations& locations, spark::Settings& settings) const override {
    const std::string on_nodes = Backend::send(locations, settings);
    // YARN's own key, or Spark would fetch the files a second time. Before 3.0, --files would replace it.
    if (spark() >= Version(3, 0) || config().cluster.submitted_elsewhere)
      settings.lists["spark.yarn.dist.files"] = settings.lists.extract(spark::files_list.key).mapped();
    return on_nodes;
  }

  [[nodiscard]] Launch launch(const Plan& plan, const Shipment& shipment) const override {
    spark::Submission submission = plan.submission;
    if (in_cluster_mode()) submission.apply({.lists = {{"spark.yarn.tags", {plan.run_name}}}});
    if (config().secret_names.empty()) return spark_submit(submission, shipment);
    // YARN copies a container's variables into its logs, so secrets go in a file, through the private staging folder.
    const fs::path file = shipment.private_file.parent_path() / "envship-secrets";
    spark::Settings settings{
        .lists = {{spark() >= Version(3, 0) ? "spark.yarn.dist.files" : spark::files_list.key, {file}}}};
    pass_variable(settings, bundle::secrets_file_variable, file.filename());
    submission.apply(settings);
    Launch launch = spark_submit(submission, shipment);
    launch.private_files[file] = bundle::encode_secrets(config().secrets());
    return launch;
  }

  [[nodiscard]] std::unique_ptr<Run> start(const Plan& plan) const override {
    return in_cluster_mode() ? std::make_unique<Application>(plan) : Backend::start(plan);
  }
};

}  // namespace

const BackendKind yarn_backend{
    .master_prefix = "yarn", .example = "yarn", .make = make<Yarn>, .has_default_store = true};

}  // namespace envship::cluster
