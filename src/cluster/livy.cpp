#include "base/report.hpp"
#include "cluster/run.hpp"

namespace envship::spark {
namespace {

using namespace std::chrono_literals;

/// Livy keeps only the last lines of each stream, so positions shift. New lines are those after the overlap.
class Window {
 public:
  void show_new(const Strings& lines, const Sink& sink) {
    std::size_t overlap = std::min(seen_.size(), lines.size());
    while (!std::ranges::equal(seen_ | std::views::drop(seen_.size() - overlap), lines | std::views::take(overlap)))
      --overlap;
    for (const auto& line : lines | std::views::drop(overlap)) sink(line + "\n");
    seen_ = lines;
  }

 private:
  Strings seen_;
};

class Livy {
 public:
  explicit Livy(const std::string& url) : url_(url) {
    if (const auto user = variable("ENVSHIP_LIVY_USER"))
      url_.credentials = *user + ":" + variable("ENVSHIP_LIVY_PASSWORD").value_or("");
  }

  Json call(const std::string& method, const std::string& path,
            const Json& body = {}) const {  // NOLINT(modernize-use-nodiscard)
    const net::Response response = net::send({.method = method,
                                              .url = url_.str() + path,
                                              .headers = {"Content-Type: application/json", "X-Requested-By: envship"},
                                              .body = body.is_null() ? "" : to_text(body),
                                              .credentials = url_.credentials,
                                              .negotiate = true,
                                              .attempts = method == "POST" ? 1 : 3});
    if (response.ok()) return response.json();
    if (response.busy() && method == "GET") throw net::Unreachable("Livy answers {}", response.summary());
    if (response.status == 401 || response.status == 403) {
      throw Error("Livy at {} refused the credentials: HTTP {}", url_.str(), response.status)
          .hint("run kinit, or set ENVSHIP_LIVY_USER and ENVSHIP_LIVY_PASSWORD");
    }
    throw Error("Livy at {} refused the {}: {}", url_.str(), method == "POST" ? "submission" : "request",
                response.summary())
        .hint("a file: path must be under its livy.file.local-dir-whitelist, and it may forbid some settings");
  }

  void show_log(const std::string& batch, const Output& output) {
    std::map<std::string, Strings> streams;
    std::string current = "stdout: ";
    for (const std::string& line : call("GET", batch + "/log?from=0&size=-1").value("log", Strings())) {
      if (one_of(line, {"stdout: ", "\nstderr: ", "\nYARN Diagnostics: ", "\nKubernetes Diagnostics: "})) {
        current = line;
      } else {
        streams[current].push_back(line);
      }
    }
    for (const auto& [name, lines] : streams)
      windows_[name].show_new(lines, name == "stdout: " ? output.out : output.err);
  }

 private:
  net::Url url_;
  std::map<std::string, Window> windows_;
};

}  // namespace

Json livy_body(const Submission& submission) {
  Properties conf = submission.properties(false);
  // The server chooses these, and by default rejects a request that names them.
  for (const auto* key : {"spark.master", "spark.submit.deployMode"}) conf.erase(key);
  // On YARN, Spark 2.4 would ignore the user's archives, and let their files replace ours.
  for (const std::string kind : {"archives", "files"}) {
    if (!conf.contains("spark.yarn.dist.files") || !conf.contains("spark." + kind)) continue;
    std::string& merged = conf["spark.yarn.dist." + kind];
    merged = join(split(merged + "," + conf.extract("spark." + kind).mapped(), ","), ",");
  }
  Json body = Json::object();
  if (!submission.job.empty()) body = {{"file", submission.job}, {"args", submission.job_arguments}};
  const Strings& flags = submission.other_flags();
  if (const auto user = std::ranges::find(flags, "--proxy-user"); user != flags.end())
    body["proxyUser"] = *std::next(user);
  body["conf"] = conf;
  return body;
}

int run_on_livy(const std::string& url, const Submission& submission, const Output& output) {
  Livy livy(url);
  const std::string batch =
      std::format("/batches/{}", livy.call("POST", "/batches", livy_body(submission)).at("id").get<std::int64_t>());
  report::note(std::format("Started {}{}", url, batch));
  const auto look = [&]() -> std::optional<int> {
    const std::string state = livy.call("GET", batch + "/state").value("state", "");
    livy.show_log(batch, output);
    if (!one_of(state, {"success", "dead", "killed", "error"})) return std::nullopt;
    return state == "success" ? 0 : 1;
  };
  return stopping_on_interrupt([&] { return poll_until_done(url + batch, 500ms, look); },
                               [&] { livy.call("DELETE", batch); });
}

}  // namespace envship::spark
