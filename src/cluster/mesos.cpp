// Mesos and DC/OS. In cluster mode a job goes to the dispatcher, in Spark's REST submission protocol.
#include "base/report.hpp"
#include "cluster/backends.hpp"
#include "net/http.hpp"

namespace envship::cluster {
namespace {

using namespace std::chrono_literals;

Json dispatcher_body(const spark::Submission& submission, const Version& spark) {
  spark::Properties properties = submission.properties(true);
  properties.emplace("spark.app.name", fs::path(submission.job).filename());
  // An empty main class is what says Python.
  return {{"action", "CreateSubmissionRequest"}, {"clientSparkVersion", spark.str()},
          {"appResource", submission.job},       {"mainClass", ""},
          {"appArgs", submission.job_arguments}, {"environmentVariables", Json::object()},
          {"sparkProperties", properties}};
}

struct DispatchedPlace {
  std::string url;
  std::string id;
};
ENVSHIP_JSON(DispatchedPlace, url, id)

class DispatchedDriver final : public Run {
 public:
  using Place = DispatchedPlace;

  DispatchedDriver(Place place, Environ variables)
      : url_(std::move(place.url)), variables_(std::move(variables)), id_(std::move(place.id)) {}

  void submit(const Json& request) {
    id_ = call("POST", "create", request).at("submissionId");
    report::note(std::format("Started {}; its output is in its Mesos sandbox", id_));
  }

  [[nodiscard]] std::string name() const override { return id_; }
  [[nodiscard]] std::chrono::milliseconds poll_interval() const override { return 1000ms; }

  [[nodiscard]] std::optional<int> poll(const Output& output) override {
    output.bookmark({name(), Place{without_credentials(url_), id_}});
    const Json status = call("GET", "status/" + net::escape(id_));
    const std::string state = status.value("driverState", "");
    if (one_of(state, {"QUEUED", "SUBMITTED", "RUNNING", "RETRYING", "RELAUNCHING"})) return std::nullopt;
    // The dispatcher calls every driver that has ended FINISHED. The task's own state is in the message.
    const std::string message = status.value("message", "");
    if (state == "FINISHED" && !contains_any(message, {"TASK_FAILED", "TASK_KILLED", "TASK_LOST", "TASK_ERROR"}))
      return 0;
    output.err(std::format("{}: {}\n", state, message));
    return message.contains("TASK_KILLED") ? interrupted_status : 1;
  }

  void stop() override { call("POST", "kill/" + net::escape(id_)); }

 private:
  Json call(const std::string& method, const std::string& path,
            const Json& body = {}) const {  // NOLINT(modernize-use-nodiscard)
    net::Request request{.method = method,
                         .url = url_ + "/v1/submissions/" + path,
                         .headers = {"Content-Type: application/json;charset=UTF-8"},
                         .body = body.is_null() ? "" : to_text(body),
                         .attempts = 3};
    if (const auto token = variables_.get("DCOS_ACS_TOKEN"))
      request.headers.push_back("Authorization: token=" + *token);
    const net::Response response = path == "create" ? send_once(request) : net::send(request);
    if (response.status == 401)
      throw Error("the dispatcher at {} refused the credentials", url_).hint("set DCOS_ACS_TOKEN");
    if (response.busy() && method == "GET") throw net::Unreachable("the dispatcher answers {}", response.summary());
    const Json answer = response.json();
    if (response.ok() && answer.value("success", false)) return answer;
    if (response.ok() && answer.value("driverState", "") == "NOT_FOUND")
      throw RunError(RunError::Fate::forgotten_by_cluster, Error("the dispatcher no longer knows {}", id_));
    throw Error("the dispatcher at {} refused the {}: {}", url_, path == "create" ? "submission" : "request",
                answer.value("message", response.summary()));
  }

  std::string url_;
  Environ variables_;
  std::string id_;
};

class Mesos final : public Backend {
 public:
  using Backend::Backend;

  [[nodiscard]] std::string own_way_for_secrets() const override {
    return "use the cluster's secret store, with spark.mesos.driver.secret.names and spark.mesos.executor.secret.names";
  }
  [[nodiscard]] bool needs_local_spark() const override { return !in_cluster_mode(); }
  [[nodiscard]] std::string driver_variables_key() const override { return "spark.mesos.driverEnv."; }

  void refuse_own_limits() const override {
    if (spark() >= Version(4, 0))
      throw Error("Spark {} does not run on Mesos", spark().str())
          .hint("use Spark 3.5, and say so with --spark-version 3.5");
    const std::string address = config().transport.store_url.empty() ? store() : config().transport.store_url;
    if (in_cluster_mode() && !address.empty() && !store_is_shared_folder() &&
        !starts_with_any(address, {"http", "hdfs", "s3"}))
      throw Error("Mesos cannot fetch from {}", store()).hint("give the store's HTTP address with --store-url");
  }

  [[nodiscard]] std::string send(const Locations& locations, spark::Settings& settings) const override {
    if (!needs_boot_archive()) return Backend::send(locations, settings);
    // Mesos's own fetcher is the only one that reaches the driver. It extracts the archive into the sandbox.
    Strings& uris = settings.lists["spark.mesos.uris"];
    uris.push_back(locations.boot_archive);
    uris.append_range(locations.layers);
    return in_working_folder(locations.launcher);
  }

  [[nodiscard]] Launch launch(const Plan& plan, const Shipment& shipment) const override {
    return in_cluster_mode() ? Launch{.request = dispatcher_body(plan.submission, spark())}
                             : Backend::launch(plan, shipment);
  }

  [[nodiscard]] std::unique_ptr<Run> start(const Plan& plan) const override {
    if (!in_cluster_mode()) return Backend::start(plan);
    std::string url(trim(cut(config().cluster.master, "mesos://").second, "/"));
    if (!url.contains("://")) url.insert(0, "http://");
    auto driver = std::make_unique<DispatchedDriver>(DispatchedPlace{.url = url}, config().here.variables);
    driver->submit(plan.launch.request);
    return driver;
  }
};

}  // namespace

const BackendKind mesos_backend{.master_prefix = "mesos://",
                                .example = "mesos://HOST:PORT",
                                .make = make<Mesos>,
                                .reopen = reopen<DispatchedDriver>,
                                .facts = {.lacks_spark_4 = true}};

}  // namespace envship::cluster
