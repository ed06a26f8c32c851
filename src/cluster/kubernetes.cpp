#include <set>

#include "base/report.hpp"
#include "cluster/kubeconfig.hpp"
#include "cluster/run.hpp"
#include "document/documents.hpp"

namespace envship::spark {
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

class DriverPod {
 public:
  explicit DriverPod(const Submission& submission)
      : submission_(submission),
        access_(kubernetes_access(submission)),
        name_(submission.get("spark.kubernetes.driver.pod.name")) {}

  int follow(const Output& output) {
    return poll_until_done("the pod " + name_, 300ms, [&] { return look(output); });
  }

  void remove() { std::ignore = send({.method = "DELETE"}, ""); }

 private:
  std::optional<int> look(const Output& output) {
    const Json pod = get().json();
    const Json status = pod.value("status", Json::object());
    const std::string container = driver_container(pod);
    Json state = Json::object();
    for (const Json& one : at_path(status, "/containerStatuses")) {
      if (one["name"] == container) state = one.value("state", Json::object());
    }
    if (state.contains("running") || state.contains("terminated")) show_new_log(container, output.out);
    if (state.contains("terminated")) {
      if (state["terminated"].value("reason", "") == "OOMKilled") output.err("The driver was OOMKilled\n");
      return state["terminated"].value("exitCode", 1);
    }
    const std::string reason = state.value(Json::json_pointer("/waiting/reason"), status.value("reason", ""));
    const std::string message = state.value(Json::json_pointer("/waiting/message"), status.value("message", ""));
    if (status.value("phase", "") == "Failed" || is_hopeless(reason)) {
      remove();
      throw Error("the driver's pod {} cannot run: {} {}", name_, reason, message)
          .hint("check the image's name, and that the cluster can pull it");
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

  /// The stream ends when the driver does, or when a proxy tires of it. Time stamps say where to go on.
  void show_new_log(const std::string& container, const Sink& sink) {
    std::string pending;
    const std::string since = shown_until_;
    const Sink take = [&](std::string_view bytes) {
      pending += bytes;
      std::size_t start = 0;
      for (std::size_t end = 0; (end = pending.find('\n', start)) != std::string::npos; start = end + 1) {
        const auto [time, line] = cut(std::string_view(pending).substr(start, end + 1 - start), " ");
        if (time <= since) continue;
        shown_until_ = std::max(shown_until_, time);
        sink(line);
      }
      pending.erase(0, start);
    };
    try {
      const net::Response response = send({.stream = take, .attempts = 1},
                                          std::format("/log?follow=true&timestamps=true&container={}{}", container,
                                                      since.empty() ? "" : "&sinceTime=" + net::escape(since)));
      if (!pending.empty()) take("\n");
      if (response.status == 403 && said_.insert("log").second)
        report::warn("cannot show the driver's output: you need `get` on pods/log");
    } catch (const net::Unreachable&) {  // NOLINT(bugprone-empty-catch): the next turn resumes
    }
  }

  net::Response send(net::Request request, const std::string& rest) {
    request.url = std::format("{}/api/v1/namespaces/{}/pods/{}{}", access_.server, access_.space, name_, rest);
    request.tls = access_.tls;
    request.proxy = access_.proxy;
    if (!access_.token.empty()) request.headers.push_back("Authorization: Bearer " + access_.token);
    return net::send(request);
  }

  net::Response get() {
    net::Response response = send({}, "");
    if (response.status == 401) {
      access_ = kubernetes_access(submission_);  // A long job outlives its token.
      response = send({}, "");
    }
    if (response.busy()) throw net::Unreachable("Kubernetes answers {}", response.summary());
    if (response.status == 404) throw Error("the driver's pod {} was deleted", name_);
    if (!response.ok())
      throw Error("Kubernetes refused to show the driver's pod {}: {}", name_, response.summary())
          .hint("you need `get` on pods and pods/log");
    return response;
  }

  const Submission& submission_;
  KubernetesAccess access_;
  std::string name_;
  std::string shown_until_;
  std::set<std::string> said_;
  std::optional<std::chrono::steady_clock::time_point> backing_off_;
};

}  // namespace

int run_on_kubernetes(const Command& submit, const Submission& submission, const Output& output) {
  DriverPod pod(submission);
  const auto follow = [&] {
    const int status = run_here(submit, output);
    if (status == interrupted_status) throw Interrupted();
    return status != 0 ? status : pod.follow(output);
  };
  return stopping_on_interrupt(follow, [&] { pod.remove(); });
}

}  // namespace envship::spark
