#include <set>

#include "base/report.hpp"
#include "cluster/backends.hpp"
#include "cluster/kubeconfig.hpp"
#include "document/documents.hpp"

namespace envship::cluster {
namespace {

using namespace std::chrono_literals;

/// The kubelet keeps trying, and a registry may only be busy.
constexpr auto pull_patience = 2min;

/// A pod template may rename the container, and put others before it.
std::string driver_container(const Json& pod) {
  for (const Json& container : at_path(pod, "/spec/containers")) {
    if (container.value(Json::json_pointer("/args/0"), "").starts_with("driver")) return container.at("name");
  }
  return pod.value(Json::json_pointer("/spec/containers/0/name"), "");
}

constexpr const char* pod_name_key = "spark.kubernetes.driver.pod.name";

std::string pod_name(const Plan& plan) { return plan.submission.get(pod_name_key, plan.run_name + "-driver"); }

/// How far a pod's log has been read.
struct LogPosition {
  std::string time;
  std::size_t lines_at_time = 0;  ///< Several may have the same stamp.
};
ENVSHIP_JSON(LogPosition, time, lines_at_time)

struct PodPlace {
  std::string name;
  spark::Properties settings;  ///< Those that say how to reach the cluster.
  std::string kubeconfig;
  LogPosition shown;
};
ENVSHIP_JSON(PodPlace, name, settings, kubeconfig, shown)

PodPlace place_of(const Plan& plan, const Environ& variables) {
  PodPlace place{.name = pod_name(plan), .settings = access_settings(plan.submission)};
  Strings files = split(variables.get("KUBECONFIG").value_or(""), ":");
  for (std::string& file : files) file = full_path(file);
  place.kubeconfig = join(files, ":");
  return place;
}

/// In cluster mode spark-submit shows none of the driver's output, and exits 0 when the driver fails. So it only
/// creates the pod, which is then followed here.
class DriverPod final : public Run {
 public:
  using Place = PodPlace;

  DriverPod(const Plan& plan, Environ variables)
      : launch_(plan.launch),
        is_named_by_user_(!plan.submission.get(pod_name_key).empty()),
        place_(place_of(plan, variables)),
        submission_(plan.submission),
        variables_(std::move(variables)),
        access_(kubernetes_access(submission_, variables_)) {}

  DriverPod(Place place, const Environ& /*variables*/)
      : place_(std::move(place)), variables_({{"KUBECONFIG", place_.kubeconfig}}) {
    for (const auto& [key, value] : place_.settings) submission_.set(key, value);
    access_ = kubernetes_access(submission_, variables_);
  }

  [[nodiscard]] std::string name() const override { return "the pod " + place_.name; }
  [[nodiscard]] std::chrono::milliseconds poll_interval() const override { return 300ms; }

  [[nodiscard]] std::optional<int> poll(const Output& output) override {
    if (const auto launch = std::exchange(launch_, std::nullopt)) {
      if (const int status = create_pod(*launch, output); status != 0) return status;
      report::note("Started " + name());
    }
    output.bookmark({name(), place_});
    return look(output);
  }

  void stop() override {
    const net::Response response = send({.method = "DELETE"}, "");
    if (!response.ok() && response.status != 404)
      throw Error("cannot stop {}: {}", name(), response.summary()).hint("you need `delete` on pods");
  }

 private:
  /// spark-submit also fails where only the reply was lost. The job must not run then, as it will be submitted again.
  /// A pod that the user has named needs no such care, since a second one of that name is refused.
  int create_pod(const Launch& launch, const Output& output) {
    if (is_named_by_user_) return run_command(launch, output);
    const bool was_reachable = is_answered({.attempts = 1});
    output.bookmark({.place = place_});
    const int status = run_command(launch, output);
    if (status == 0 || is_answered({.method = "DELETE", .attempts = 3}) || !was_reachable) return status;
    throw RunError(RunError::Fate::may_be_running,
                   Error("Kubernetes stopped answering while {} was created", name()).hint("the job may have started"));
  }

  bool is_answered(const net::Request& request) {
    try {
      return !send(request, "").busy();
    } catch (const net::Unreachable&) {
      return false;
    }
  }

  std::optional<int> look(const Output& output) {
    const Json pod = get().json();
    const Json status = pod.value("status", Json::object());
    const std::string container = driver_container(pod);
    Json state = Json::object();
    for (const Json& one : at_path(status, "/containerStatuses")) {
      if (one["name"] == container) state = one.value("state", Json::object());
    }
    if (state.contains("running")) show_new_log(container, output);
    if (state.contains("terminated")) {
      if (!show_new_log(container, output)) {
        if (++tries_for_last_output_ < 10) return std::nullopt;
        report::warn("cannot fetch the end of the driver's output; see it with: kubectl logs " + place_.name);
      }
      if (state["terminated"].value("reason", "") == "OOMKilled") output.err("The driver was OOMKilled\n");
      return state["terminated"].value("exitCode", 1);
    }
    const std::string reason = state.value(Json::json_pointer("/waiting/reason"), status.value("reason", ""));
    const std::string message = state.value(Json::json_pointer("/waiting/message"), status.value("message", ""));
    if (status.value("phase", "") == "Failed" || is_hopeless(reason)) {
      stop();
      throw RunError(RunError::Fate::failed,
                     Error("the driver's pod {} cannot run: {} {}", place_.name, reason, message)
                         .hint("check the image's name, and that the cluster can pull it"));
    }
    const std::string why = message.empty() ? status.value(Json::json_pointer("/conditions/0/message"), "") : message;
    if (!why.empty() && said_.insert(why).second) report::note("Waiting for the driver's pod: " + why);
    return std::nullopt;
  }

  bool is_hopeless(const std::string& reason) {
    const auto now = std::chrono::steady_clock::now();
    if (reason == "ImagePullBackOff") return now - backing_off_.emplace(backing_off_.value_or(now)) > pull_patience;
    return one_of(reason, {"ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError"});
  }

  /// The stream ends when the driver does, or when a proxy tires of it. Time stamps say where to go on. Returns false
  /// where another try may bring more.
  bool show_new_log(const std::string& container, const Output& output) {
    std::string pending;
    LogPosition skipped = place_.shown;
    const std::string since = skipped.time.empty() ? "" : "&sinceTime=" + net::escape(skipped.time);
    const Sink take = [&](std::string_view bytes) {
      pending += bytes;
      std::size_t start = 0;
      for (std::size_t end = 0; (end = pending.find('\n', start)) != std::string::npos; start = end + 1)
        show_unless(skipped, std::string_view(pending).substr(start, end + 1 - start), output.out);
      pending.erase(0, start);
      output.bookmark({name(), place_});
    };
    try {
      const net::Response response =
          send({.stream = take, .attempts = 1},
               std::format("/log?follow=true&timestamps=true&container={}{}", container, since));
      if (!pending.empty()) take("\n");
      if (response.status == 403 && said_.insert("log").second)
        report::warn("cannot show the driver's output: you need `get` on pods/log");
      return !response.busy();
    } catch (const net::Unreachable&) {
      return false;
    }
  }

  void show_unless(LogPosition& skipped, std::string_view stamped_line, const Sink& sink) {
    const auto [time, line] = cut(stamped_line, " ");
    if (time < skipped.time) return;
    if (time == skipped.time && skipped.lines_at_time > 0) {
      --skipped.lines_at_time;
      return;
    }
    if (time > place_.shown.time) place_.shown = {.time = time};
    if (time == place_.shown.time) ++place_.shown.lines_at_time;
    sink(line);
  }

  net::Response send(net::Request request, const std::string& rest) {
    request.url = std::format("{}/api/v1/namespaces/{}/pods/{}{}", access_.server, access_.space, place_.name, rest);
    request.tls = access_.tls;
    request.proxy = access_.proxy;
    if (!access_.token.empty()) request.headers.push_back("Authorization: Bearer " + access_.token);
    return net::send(request);
  }

  net::Response get() {
    net::Response response = send({}, "");
    if (response.status == 401) {
      access_ = kubernetes_access(submission_, variables_);  // A long job outlives its token.
      response = send({}, "");
    }
    if (response.busy()) throw net::Unreachable("Kubernetes answers {}", response.summary());
    if (response.status == 404)
      throw RunError(RunError::Fate::forgotten_by_cluster, Error("the driver's pod {} was deleted", place_.name));
    if (!response.ok())
      throw Error("Kubernetes refused to show the driver's pod {}: {}", place_.name, response.summary())
          .hint("you need `get` on pods and pods/log");
    return response;
  }

  std::optional<Launch> launch_;  ///< Until it has been run.
  bool is_named_by_user_ = false;
  Place place_;
  spark::Submission submission_;
  Environ variables_;
  KubernetesAccess access_;
  int tries_for_last_output_ = 0;
  std::set<std::string> said_;
  std::optional<std::chrono::steady_clock::time_point> backing_off_;
};

void add_volume(spark::Settings& settings, std::string_view volume, const spark::Properties& properties) {
  for (const auto* role : {"driver", "executor"}) {
    for (const auto& [key, value] : properties)
      settings.values[std::format("spark.kubernetes.{}.volumes.{}.{}", role, volume, key)] = value;
  }
}

class Kubernetes final : public Backend {
 public:
  using Backend::Backend;

  [[nodiscard]] std::string own_way_for_secrets() const override {
    return "put it in a Kubernetes Secret, and set spark.kubernetes.driver.secretKeyRef.NAME and its executor twin to "
           "SECRET:KEY";
  }
  [[nodiscard]] bool runs_images() const override { return true; }
  [[nodiscard]] std::string driver_variables_key() const override { return "spark.kubernetes.driverEnv."; }

  void refuse_own_limits() const override {
    if (in_cluster_mode() && !is_installed_on_nodes() && spark() < Version(3, 1)) {
      throw Error("Spark {} gives a Kubernetes driver no files before its Python starts", spark().str())
          .hint("use --image-base, or --deploy-mode client");
    }
  }

  [[nodiscard]] std::string send(const Locations& locations, spark::Settings& settings) const override {
    if (!needs_boot_archive()) return Backend::send(locations, settings);
    // Until 3.4 only archives reach the driver's folder. Spark copies one whose suffix it does not know.
    return send_in_archive(locations, settings,
                           (spark() >= Version(3, 4) ? spark::files_list : spark::archives_list).key);
  }

  /// To Spark a file: URI is on this machine, and a local: one is in the pod.
  [[nodiscard]] std::string address_on_nodes(const std::string& file_uri) const override {
    return replace_all(file_uri, "file://", "local://");
  }

  [[nodiscard]] std::string node_cache() const override {
    return config().transport.node_cache_volume.empty() ? Backend::node_cache() : "/var/cache/envship";
  }

  void add_own_settings(spark::Settings& settings, const Shipment& shipment) const override {
    if (route() == Route::image) use_image(settings, shipment.image.reference);
    if (const std::string& volume = config().transport.node_cache_volume; volume.starts_with('/')) {
      add_volume(settings, "hostPath.envship-cache", {{"mount.path", node_cache()}, {"options.path", volume}});
    } else if (!volume.empty()) {
      add_volume(settings, "persistentVolumeClaim.envship-cache",
                 {{"mount.path", node_cache()}, {"options.claimName", volume}});
    }
    if (!config().code.mount.empty()) {
      add_volume(settings, "emptyDir.envship-mount", {{"mount.path", std::string(bundle::job_mount)}});
      pass_variable(settings, "ENVSHIP_FILL_MOUNT", std::string(bundle::job_mount));
    }
  }

  [[nodiscard]] Launch launch(const Plan& plan, const Shipment& shipment) const override {
    spark::Submission submission = plan.submission;
    if (in_cluster_mode()) {
      submission.set(pod_name_key, pod_name(plan));
      submission.set("spark.kubernetes.submission.waitAppCompletion", "false");
    }
    return spark_submit(submission, shipment);
  }

  [[nodiscard]] std::unique_ptr<Run> start(const Plan& plan) const override {
    return in_cluster_mode() ? std::make_unique<DriverPod>(plan, config().here.variables) : Backend::start(plan);
  }

 private:
  void use_image(spark::Settings& settings, const std::string& image) const {
    settings.values["spark.kubernetes.container.image"] = image;
    for (const auto* key : {"spark.kubernetes.driver.container.image", "spark.kubernetes.executor.container.image"}) {
      if (!config().submission.get(key).empty()) settings.values[key] = image;
    }
  }
};

}  // namespace

const BackendKind kubernetes_backend{.master_prefix = "k8s://",
                                     .example = "k8s://URL",
                                     .make = make<Kubernetes>,
                                     .reopen = reopen<DriverPod>,
                                     .facts = {.runs_image = true}};

}  // namespace envship::cluster
