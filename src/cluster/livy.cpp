#include "base/report.hpp"
#include "cluster/backends.hpp"
#include "net/http.hpp"

namespace envship::cluster {
namespace {

using namespace std::chrono_literals;

/// Livy keeps only the last lines of each stream, so positions shift. New lines are those after the overlap.
void show_new_lines(Strings& seen, const Strings& lines, const Sink& sink) {
  std::size_t overlap = std::min(seen.size(), lines.size());
  while (!std::ranges::equal(seen | std::views::drop(seen.size() - overlap), lines | std::views::take(overlap)))
    --overlap;
  for (const auto& line : lines | std::views::drop(overlap)) sink(line + "\n");
  seen = lines;
}

struct BatchPlace {
  std::string server;
  std::string path;
  std::map<std::string, Strings> seen;  ///< The last lines of each stream.
};
ENVSHIP_JSON(BatchPlace, server, path, seen)

class Batch final : public Run {
 public:
  using Place = BatchPlace;

  Batch(Place place, const Environ& variables) : place_(std::move(place)), url_(place_.server) {
    place_.server = url_.str();
    if (const auto user = variables.get("ENVSHIP_LIVY_USER"))
      url_.credentials = *user + ":" + variables.get("ENVSHIP_LIVY_PASSWORD").value_or("");
  }

  void submit(const Json& request) {
    place_.path = std::format("/batches/{}", call("POST", "/batches", request).at("id").get<std::int64_t>());
    report::note("Started " + name());
  }

  [[nodiscard]] std::string name() const override { return place_.server + place_.path; }

  [[nodiscard]] std::optional<int> poll(const Output& output) override {
    output.bookmark({.name = name(), .place = place_, .covers_stderr = true});
    const std::string state = call("GET", place_.path + "/state").value("state", "");
    show_log(output);
    if (!one_of(state, {"success", "dead", "killed", "error"})) return std::nullopt;
    if (state == "killed") return interrupted_status;
    return state == "success" ? 0 : 1;
  }

  void stop() override { call("DELETE", place_.path); }

 private:
  Json call(const std::string& method, const std::string& path,
            const Json& body = {}) const {  // NOLINT(modernize-use-nodiscard)
    const net::Request request{.method = method,
                               .url = url_.str() + path,
                               .headers = {"Content-Type: application/json", "X-Requested-By: envship"},
                               .body = body.is_null() ? "" : to_text(body),
                               .credentials = url_.credentials,
                               .negotiate = true,
                               .attempts = 3};
    const net::Response response = method == "POST" ? send_once(request) : net::send(request);
    if (response.ok()) return response.json();
    if (response.busy() && method == "GET") throw net::Unreachable("Livy answers {}", response.summary());
    if (response.status == 404 && method != "POST") {
      throw RunError(RunError::Fate::forgotten_by_cluster,
                     Error("Livy no longer knows {}", name()).hint("look for the job on the cluster behind it"));
    }
    if (response.status == 401 || response.status == 403) {
      throw Error("Livy at {} refused the credentials: HTTP {}", url_.str(), response.status)
          .hint("run kinit, or set ENVSHIP_LIVY_USER and ENVSHIP_LIVY_PASSWORD");
    }
    throw Error("Livy at {} refused the {}: {}", url_.str(), method == "POST" ? "submission" : "request",
                response.summary())
        .hint("a file: path must be under its livy.file.local-dir-whitelist, and it may forbid some settings");
  }

  void show_log(const Output& output) {
    std::map<std::string, Strings> streams;
    std::string current = "stdout: ";
    for (const std::string& line : call("GET", place_.path + "/log?from=0&size=-1").value("log", Strings())) {
      if (one_of(line, {"stdout: ", "\nstderr: ", "\nYARN Diagnostics: ", "\nKubernetes Diagnostics: "})) {
        current = line;
      } else {
        streams[current].push_back(line);
      }
    }
    for (const auto& [name, lines] : streams)
      show_new_lines(place_.seen[name], lines, name == "stdout: " ? output.out : output.err);
  }

  Place place_;
  net::Url url_;
};

/// Livy only starts the job. How files reach the nodes is up to the cluster manager behind it.
class Livy final : public Backend {
 public:
  explicit Livy(const config::Config& config)
      : Backend(config),
        manager_((config.cluster.behind_livy == "kubernetes" ? kubernetes_backend : yarn_backend).make(config)) {}

  [[nodiscard]] std::string own_way_for_secrets() const override {
    return "Livy puts every setting on a command line, so use Hadoop's credential provider, or the secrets of the "
           "cluster behind it";
  }
  [[nodiscard]] bool needs_local_spark() const override { return false; }
  [[nodiscard]] bool runs_images() const override { return manager_->runs_images(); }
  [[nodiscard]] bool needs_boot_archive() const override { return manager_->needs_boot_archive(); }
  [[nodiscard]] std::string driver_variables_key() const override { return manager_->driver_variables_key(); }
  [[nodiscard]] std::string node_cache() const override { return manager_->node_cache(); }
  void refuse_own_limits() const override { manager_->refuse_own_limits(); }

  [[nodiscard]] std::string send(const Locations& locations, spark::Settings& settings) const override {
    return manager_->send(locations, settings);
  }
  [[nodiscard]] std::string address_on_nodes(const std::string& file_uri) const override {
    return manager_->address_on_nodes(file_uri);
  }
  void add_own_settings(spark::Settings& settings, const Shipment& shipment) const override {
    manager_->add_own_settings(settings, shipment);
  }

  [[nodiscard]] Launch launch(const Plan& plan, const Shipment&) const override {
    return {.request = livy_body(plan.submission)};
  }

  [[nodiscard]] std::unique_ptr<Run> start(const Plan& plan) const override {
    auto batch = std::make_unique<Batch>(BatchPlace{.server = cut(config().cluster.master, "+").second},
                                         config().here.variables);
    batch->submit(plan.launch.request);
    return batch;
  }

 private:
  std::unique_ptr<Backend> manager_;
};

}  // namespace

const BackendKind livy_backend{.master_prefix = "livy+",
                               .example = "livy+http://HOST:PORT",
                               .make = make<Livy>,
                               .reopen = reopen<Batch>,
                               .facts = {.is_gateway = true}};

Json livy_body(const spark::Submission& submission) {
  spark::Properties conf = submission.properties(false);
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

}  // namespace envship::cluster
