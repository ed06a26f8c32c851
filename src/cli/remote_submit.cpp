#include "cli/remote_submit.hpp"

#include <unistd.h>

#include <random>

#include "base/parallel.hpp"
#include "base/report.hpp"
#include "base/secrets.hpp"
#include "cache/cache.hpp"
#include "cluster/run.hpp"
#include "describe/requirements.hpp"
#include "document/documents.hpp"
#include "pipeline/build.hpp"
#include "resolve/micromamba.hpp"
#include "resolve/pylock.hpp"

namespace envship::cli {
namespace {

using Source = source::Origin::Kind;

/// The name and text of a file from which the server builds the same environment. A plain list needs no resolving
/// here, so this machine needs no package index.
std::pair<std::string, std::string> description_of(steps::Context& context, const source::Origin& origin) {
  const Strings& with = context.options.with;
  const std::string text =
      origin.kind == Source::requirements || origin.kind == Source::environment_yml ? read_text(origin.path) : "";
  if (origin.kind == Source::environment_yml && with.empty()) return {"environment.yml", text};
  const auto names_file = [](const std::string& line) {
    return starts_with_any(line, {"-r", "-c", "-e", "--requirement", "--constraint", ".", "/"});
  };
  if ((origin.kind == Source::requirements || origin.kind == Source::nothing) &&
      std::ranges::none_of(split(text + "\n" + join(with, "\n"), "\n"), names_file)) {
    return {"requirements.txt", without_credentials(text + "\n" + join(with, "\n"))};
  }
  source::Request request = context.request(true);
  request.lock_only = true;
  const source::Built built = steps::build_environment(context, origin, request);
  Json wheels = built.wheels;
  // The project's own code travels with the job.
  std::erase_if(wheels.get_ref<Json::array_t&>(), [](const Json& package) { return package.contains("directory"); });
  if (!built.conda_packages.empty() || to_text(wheels).contains("\"path\"")) {
    throw Error("the server cannot build {}, which needs conda packages or files of this machine", origin.describe())
        .hint("upload it to a python-env resource, and name that");
  }
  return {"pylock.toml", to_toml(source::new_pylock(wheels, built.environment.python.version))};
}

}  // namespace

void RemoteSubmit::add_options(Subcommand& command, steps::Options& options) {
  const auto append_to = [&options](const char* key) {
    return [&options, key](const std::string& path) { options.submission.apply({.lists = {{key, {path}}}}); };
  };
  client_.add_options(command)
      .flag("--here", here_, "Submit from this machine, although a server is set")
      .option("--job-name NAME", name_, "The name under which the server lists the run")
      .option("--python-env-resource-name NAME", environment_, "Use this environment of the server's")
      .option("--runtime-image-resource-name NAME", image_, "Use this image of the server's")
      .flag("--hide-logs", hide_logs_, "Do not show the run's output")
      .option("--file PATH", append_to("spark.files"), "")
      .option("--py-file PATH", append_to("spark.submit.pyFiles"), "")
      .option("--jar PATH", append_to("spark.jars"), "")
      .option("--arg VALUE", options.submission.job_arguments, "")
      .option("--python-requirements FILE", options.env, "")
      .option("--pypi-mirror URL", mirror_, "");
}

bool RemoteSubmit::is_wanted(steps::Options& options) {
  if (here_ || !client_.server.empty()) return !here_;
  apply_profile(options);
  client_.server = options.server.empty() && options.submission.get("spark.master").empty()
                       ? variable("ENVSHIP_SERVER").value_or("")
                       : options.server;
  return !client_.server.empty();
}

std::string RemoteSubmit::create(const std::string& kind, Json definition) {
  const std::string name =
      definition.emplace("name", std::format("cli-submit-{:08x}", std::random_device()())).first->get<std::string>();
  client_.call("POST", kind, definition);
  created_.push_back(kind + "/" + name);
  return name;
}

void RemoteSubmit::remove_created() const {
  take_interrupt();
  try {
    for (const auto& path : created_ | std::views::reverse) client_.call("DELETE", path);
  } catch (const Error& error) {
    report::warn(error.what());
  }
}

void RemoteSubmit::build_environment(const steps::Options& options) {
  steps::Context context(options, true);
  const auto [name, text] = description_of(context, choose_origin(context));
  const fs::path file = cache::scratch().fresh();
  write_file(file, text);
  environment_ = create(
      "resources",
      {{"type", "python-env"},
       {"pythonEnv",
        {{"pythonVersion", "python" + (options.python.empty() ? "3" : options.python)}, {"pyPiMirror", mirror_}}}});
  client_.upload(std::format("resources/{}/{}", environment_, name), file);
  const report::Progress progress("Building the environment on the server");
  std::string status;
  while (!one_of(status = client_.call("GET", "resources/" + environment_).value("status", ""), {"ready", "failed"}))
    net::pause(std::chrono::milliseconds(50));
  if (status == "failed")
    throw Error("the server's build {}",
                client_.call("GET", "resource-events/" + environment_).back().value("message", ""));
}

Json RemoteSubmit::upload_code(const steps::Options& options) {
  const fs::path script = full_path(options.submission.job);
  const Interpreter reader{
      .host = find_program("python3").or_else([] { return std::optional(source::host_interpreter({3, 12})); }).value()};
  std::map<std::string, fs::path> files;
  for (const File& file : source::read_job(script, options.include, reader).code.files()) {
    if (file.kind != Kind::folder) files[file.path] = file.source;
  }
  spark::Properties conf = options.submission.properties(false);
  Json spark{{"file", script.filename()}, {"args", options.submission.job_arguments}};
  for (const auto& [field, key] :
       {std::pair{"files", "spark.files"}, {"pyFiles", "spark.submit.pyFiles"}, {"jars", "spark.jars"}}) {
    for (const std::string& entry : split(conf[key], ",")) {
      const std::string name = fs::path(entry).filename();
      if (!entry.contains("://") && files.emplace(name, full_path(entry)).first->second != full_path(entry))
        throw Error("two of the job's files are named {}", name).hint("rename one");
      spark[field].push_back(entry.contains("://") ? entry : name);
    }
    conf.erase(key);
  }
  spark["conf"] = conf;
  const std::string resource = create("resources", {{"type", "files"}});
  const auto uploads = files | std::ranges::to<std::vector>();
  concurrent_for(uploads.size(), 4, [&](std::size_t i) {
    client_.upload(std::format("resources/{}/{}", resource, net::escape_path(uploads[i].first)), uploads[i].second);
  });
  return {{"type", "spark"}, {"spark", spark}, {"mounts", Json::array({{{"resourceName", resource}}})}};
}

Result RemoteSubmit::run(const Json& job) const {
  const std::string id =
      to_text(client_.call("POST", std::format("jobs/{}/run", job.value("name", "")), Json::object()).at("id"));
  report::note("Started run " + id);
  std::map<std::string, Sink> logs{{"driver/stdout", to_stream(wants_json() ? STDERR_FILENO : STDOUT_FILENO)},
                                   {"driver/stderr", to_stream(STDERR_FILENO)}};
  if (hide_logs_) logs.clear();
  Result result;
  const auto follow = [&] {
    result.data = client_.follow(id, logs);
    return result.data["status"] == "succeeded" ? 0 : std::max(1, result.data.value("exitCode", 1));
  };
  result.status =
      spark::stopping_on_interrupt(follow, [&] { client_.call("POST", std::format("job-runs/{}/kill", id)); });
  return result;
}

Result RemoteSubmit::submit(const steps::Options& options) {
  if (options.dry_run)
    throw UsageError(Error("--dry-run does not go with a server").hint("add --here to plan on this machine"));
  if (!fs::is_regular_file(options.submission.job))
    throw Error("the job {} does not exist", options.submission.job).hint("give the path of a Python file");
  const std::unique_ptr<RemoteSubmit, void (*)(RemoteSubmit*)> cleanup(
      this, [](RemoteSubmit* self) { self->remove_created(); });
  Json job = upload_code(options);
  if (environment_.empty() && image_.empty()) build_environment(options);
  job["spark"]["pythonEnvResourceName"] = environment_;
  job["runtimeImageResourceName"] = image_;
  if (!name_.empty()) job["name"] = name_;
  job["name"] = create("jobs", job);
  return run(job);
}

}  // namespace envship::cli
