// Spark's REST submission protocol, as the Mesos and DC/OS dispatcher speaks it.
#include "base/report.hpp"
#include "cluster/run.hpp"

namespace envship::spark {
namespace {

using namespace std::chrono_literals;

Json call(const std::string& base, const std::string& method, const std::string& path, const Json& body = {}) {
  net::Request request{.method = method,
                       .url = base + "/v1/submissions/" + path,
                       .headers = {"Content-Type: application/json;charset=UTF-8"},
                       .body = body.is_null() ? "" : to_text(body),
                       .attempts = path == "create" ? 1 : 3};
  if (const auto token = variable("DCOS_ACS_TOKEN")) request.headers.push_back("Authorization: token=" + *token);
  const net::Response response = net::send(request);
  if (response.status == 401)
    throw Error("the dispatcher at {} refused the credentials", base).hint("set DCOS_ACS_TOKEN");
  if (response.busy() && method == "GET") throw net::Unreachable("the dispatcher answers {}", response.summary());
  const Json answer = response.json();
  if (response.ok() && answer.value("success", false)) return answer;
  throw Error("the dispatcher at {} refused the {}: {}", base, path == "create" ? "submission" : "request",
              answer.value("message", response.summary()));
}

}  // namespace

Json dispatcher_body(const Submission& submission, const Version& spark) {
  Properties properties = submission.properties(true);
  properties.emplace("spark.app.name", fs::path(submission.job).filename());
  // An empty main class is what says Python.
  return {{"action", "CreateSubmissionRequest"}, {"clientSparkVersion", spark.str()},
          {"appResource", submission.job},       {"mainClass", ""},
          {"appArgs", submission.job_arguments}, {"environmentVariables", Json::object()},
          {"sparkProperties", properties}};
}

int run_on_dispatcher(const Submission& submission, const Version& spark, const Output& output) {
  std::string base(trim(cut(submission.get("spark.master"), "mesos://").second, "/"));
  if (!base.contains("://")) base.insert(0, "http://");
  const std::string id = call(base, "POST", "create", dispatcher_body(submission, spark)).at("submissionId");
  report::note(std::format("Started {}; its output is in its Mesos sandbox", id));
  const auto look = [&]() -> std::optional<int> {
    const Json status = call(base, "GET", "status/" + net::escape(id));
    const std::string state = status.value("driverState", "");
    if (one_of(state, {"QUEUED", "SUBMITTED", "RUNNING", "RETRYING", "RELAUNCHING"})) return std::nullopt;
    // The dispatcher calls every driver that has ended FINISHED. The task's own state is in the message.
    const std::string message = status.value("message", "");
    if (state == "FINISHED" && !contains_any(message, {"TASK_FAILED", "TASK_KILLED", "TASK_LOST", "TASK_ERROR"}))
      return 0;
    output.err(std::format("{}: {}\n", state, message));
    return 1;
  };
  return stopping_on_interrupt([&] { return poll_until_done(id, 1000ms, look); },
                               [&] { call(base, "POST", "kill/" + net::escape(id)); });
}

}  // namespace envship::spark
