#include "base/report.hpp"
#include "environment/documents.hpp"
#include "spark/kubeconfig.hpp"
#include "spark/runner.hpp"

namespace envship::spark {
namespace {

using namespace std::chrono_literals;

constexpr const char* container = "spark-kubernetes-driver";

class DriverPod {
 public:
  explicit DriverPod(const Submission& submission)
      : submission_(submission),
        access_(kubernetes_access(submission)),
        name_(submission.get("spark.kubernetes.driver.pod.name")) {}

  int follow(const Output& output) {
    for (std::string waiting;; net::pause(300ms)) {
      const Json status = call("GET", "").json().value("status", Json::object());
      Json state = Json::object();
      for (const Json& one : at_path(status, "/containerStatuses")) {
        if (state.empty() || one["name"] == container) state = one.value("state", Json::object());
      }
      if (state.contains("running") || state.contains("terminated")) show_new_log(output.out);
      if (state.contains("terminated")) {
        if (const std::string reason = state["terminated"].value("reason", ""); reason == "OOMKilled")
          output.err("The driver was OOMKilled\n");
        return state["terminated"].value("exitCode", 1);
      }
      const std::string reason = state.value(Json::json_pointer("/waiting/reason"), status.value("reason", ""));
      if (status.value("phase", "") == "Failed" ||
          one_of(reason, {"ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError"})) {
        remove();
        throw Error("the driver's pod {} cannot run: {} {}", name_, reason,
                    state.value(Json::json_pointer("/waiting/message"), status.value("message", "")))
            .hint("check the image's name, and that the cluster can pull it");
      }
      const std::string why = status.value(Json::json_pointer("/conditions/0/message"), "");
      if (!why.empty() && std::exchange(waiting, why) != why) report::note("Waiting for the driver's pod: " + why);
    }
  }

  void remove() { std::ignore = send({.method = "DELETE"}, ""); }

 private:
  /// The stream ends when the driver does, or when a proxy tires of it. Time stamps say where to go on.
  void show_new_log(const Sink& sink) {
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
      std::ignore = send({.stream = take, .attempts = 1},
                         std::format("/log?follow=true&timestamps=true&container={}{}", container,
                                     since.empty() ? "" : "&sinceTime=" + net::escape(since)));
      if (!pending.empty()) take("\n");
    } catch (const net::Unreachable&) {  // NOLINT(bugprone-empty-catch): the next turn resumes
    }
  }

  net::Response send(net::Request request, const std::string& rest) {
    request.url = std::format("{}/api/v1/namespaces/{}/pods/{}{}", access_.server, access_.space, name_, rest);
    request.tls = access_.tls;
    if (!access_.token.empty()) request.headers.push_back("Authorization: Bearer " + access_.token);
    return net::send(request);
  }

  net::Response call(const std::string& method, const std::string& rest) {
    net::Response response = send({.method = method}, rest);
    if (response.status == 401) {
      access_ = kubernetes_access(submission_);  // A long job outlives its token.
      response = send({.method = method}, rest);
    }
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
