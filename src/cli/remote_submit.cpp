#include "cli/remote_submit.hpp"

#include <csignal>
#include <random>

#include "base/report.hpp"
#include "base/secrets.hpp"
#include "cache/cache.hpp"
#include "cli/server_run.hpp"
#include "describe/requirements.hpp"
#include "document/documents.hpp"
#include "output/writers.hpp"
#include "pipeline/build.hpp"
#include "pipeline/recorded_run.hpp"
#include "resolve/micromamba.hpp"
#include "resolve/pylock.hpp"
#include "runs/chatter.hpp"

namespace envship::cli {
namespace {

using describe::Source;

/// The name and text of a file from which the server builds the same environment. A plain list needs no resolving
/// here, so this machine needs no package index.
std::pair<std::string, std::string> description_of(const config::Config& config, const Source& source) {
  const config::Packages& packages = config.packages;
  const bool is_plain = !packages.locked && packages.models.empty();
  const bool is_list = is_plain && (source.is(describe::requirements_format) || source.kind == Source::Kind::nothing);
  if (is_plain && source.is(describe::environment_yml_format) && packages.wheels.empty() && packages.conda.empty())
    return {"environment.yml", read_text(source.path)};
  const auto names_file = [](const std::string& line) {
    return starts_with_any(line, {"-r", "-c", "-e", "--requirement", "--constraint", ".", "/"});
  };
  if (is_list && packages.conda.empty()) {
    const std::string text = (source.path.empty() ? "" : read_text(source.path)) + "\n" + join(packages.wheels, "\n");
    if (std::ranges::none_of(split(text, "\n"), names_file)) return {"requirements.txt", without_credentials(text)};
  }
  pipeline::Stores stores(config);
  pipeline::Built built = build(config, stores, source, {.lock_only = true});
  // The project's own code travels with the job.
  std::erase_if(built.lock.wheels, [](const describe::LockedPackage& package) { return !package.folder.empty(); });
  const Json wheels = entries_of(built.lock.wheels);
  if (!built.lock.conda_packages.empty() || to_text(wheels).contains("\"path\"")) {
    throw Error("the server cannot build {}, which needs conda packages or files of this machine", source.str())
        .hint("upload it to a python-env resource, and name that");
  }
  Json pylock = resolve::new_pylock(wheels, built.environment.python.version);
  if (!built.lock.models.empty()) pylock["tool"]["envship"]["models"] = built.lock.models;
  return {"pylock.toml", to_toml(pylock)};
}

/// Puts one of the user's --files or the like where a relative path finds it, and returns its path in the mount.
std::string add_sent_file(std::map<std::string, fs::path>& sent, const project::Project& project,
                          const fs::path& file) {
  const std::string path = project::joined(project.layout.working_folder.value_or(""), file.filename().native());
  if (sent.emplace(path, full_path(file)).first->second != full_path(file))
    throw Error("two of the job's files are named {}", file.filename()).hint("rename one");
  return path;
}

/// A project may have thousands of files, and a request for each would take longer than the job.
fs::path as_archive(const std::vector<File>& files) {
  std::vector<Item> items;
  for (const File& file : files) {
    if (file.text) items.push_back(Item::with_text(file.path, *file.text));
    if (!file.source.empty())
      items.push_back({.entry = {.path = file.path, .kind = file.kind, .size = file.size}, .source = file.source});
  }
  const fs::path archive = cache::scratch().fresh(".tar.zst");
  output::write_tar(items, "", "zstd", std::nullopt, Fd::create(archive));
  return archive;
}

/// Ctrl-C stops the run. A hang-up or a lost network leaves it to the server.
int follow_on_server(ServerRun& run, const std::string& id, const cluster::Output& screen, bool hides_chatter) {
  runs::ChatterFilter filter(screen.err);
  const Sink filtered = [&](std::string_view bytes) { filter.take(bytes); };
  try {
    const int status = watch(run, {screen.out, screen.err && hides_chatter ? filtered : screen.err});
    filter.finish();
    return status;
  } catch (const cluster::RunError& error) {
    throw Error("{}", error.what()).hint("{}", pipeline::how_to_come_back(id));
  } catch (const Interrupted&) {
    if (take_interrupt() == SIGHUP) {
      report::warn(pipeline::how_to_come_back(id));
      return cluster::hang_up_status;
    }
    run.stop();
    return cluster::interrupted_status;
  }
}

}  // namespace

void RemoteSubmit::add_options(Subcommand& command, config::Flags& flags) {
  const auto append_to = [&flags](const char* key) {
    return [&flags, key](const std::string& path) { flags.submission.apply({.lists = {{key, {path}}}}); };
  };
  client_.add_options(command)
      .flag("--here", here_, "Submit from this machine, although a server is set")
      .option("--job-name NAME", name_, "The name under which the server lists the run")
      .option("--python-env-resource-name NAME", environment_, "Use this environment of the server's")
      .option("--runtime-image-resource-name NAME", image_, "Use this image of the server's")
      .flag("--hide-logs", hide_logs_, "Do not show the run's output")
      .option("--file PATH", append_to(spark::files_list.key), "")
      .option("--py-file PATH", append_to(spark::py_files_list.key), "")
      .option("--jar PATH", append_to(spark::jars_list.key), "")
      .option("--arg VALUE", flags.submission.job_arguments, "")
      .option("--python-requirements FILE", flags.env, "")
      .option("--pypi-mirror URL", mirror_, "");
}

bool RemoteSubmit::is_wanted(const config::Flags& flags) {
  if (here_) return false;
  if (client_.server.empty()) client_.server = server_to_submit_to(flags, config::Surroundings::of_process());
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

void RemoteSubmit::build_environment(const config::Config& config) {
  const std::string& python = config.packages.python;
  const auto [name, text] = description_of(config, pipeline::choose_source(config));
  const fs::path file = cache::scratch().fresh();
  write_file(file, text);
  environment_ =
      create("resources",
             {{"type", "python-env"},
              {"pythonEnv", {{"pythonVersion", "python" + (python.empty() ? "3" : python)}, {"pyPiMirror", mirror_}}}});
  client_.upload(std::format("resources/{}/{}", environment_, name), file);
  const report::Progress progress("Building the environment on the server");
  std::string status;
  while (!one_of(status = client_.call("GET", "resources/" + environment_).value("status", ""), {"ready", "failed"}))
    net::pause(std::chrono::milliseconds(50));
  if (status == "failed")
    throw Error("the server's build {}",
                client_.call("GET", "resource-events/" + environment_).back().value("message", ""));
}

Json RemoteSubmit::upload_code(const config::Config& config) {
  const Interpreter reader{.host = resolve::any_host_interpreter()};
  const project::Project project = project::read_project(config.code, config.here, reader);
  std::map<std::string, fs::path> sent;
  spark::Properties conf = config.submission.properties(false);
  Json spark{{"file", project.entry.file_in_layer()}, {"args", config.submission.job_arguments}};
  for (const auto& [key, field] : spark::file_lists) {
    if (field.empty()) continue;
    for (const std::string& entry : split(spark::take(conf, key), ","))
      spark[field].push_back(entry.contains("://") ? entry : add_sent_file(sent, project, entry));
  }
  spark["conf"] = conf;
  std::vector<File> files = project.layer_files();
  // As on a node, a file that the user has named wins over the project's of the same name.
  std::erase_if(files, [&](const File& file) { return sent.contains(file.path); });
  for (const auto& [path, source] : sent) files.push_back(File::copy_of(source, path));
  const std::string resource = create("resources", {{"type", "files"}});
  client_.upload("resources/" + resource, as_archive(files));
  return {{"type", "spark"}, {"spark", spark}, {"mounts", Json::array({{{"resourceName", resource}}})}};
}

Result RemoteSubmit::run(const config::Config& config, const Json& job) const {
  const std::string id = client_.start_run("jobs/" + job.value("name", ""), Json::object());
  report::note("Started run " + id);
  if (config.detach) return {{{"id", Json::parse(id)}, {"run", id}}, id + "\n"};
  ServerRun started(client_, id);
  const int status = follow_on_server(started, id, hide_logs_ ? cluster::Output() : job_screen(),
                                      !pipeline::user_has_set_logging(config, config.submission.job));
  return {.data = started.record(), .status = status};
}

Result RemoteSubmit::submit(const config::Config& config) {
  if (config.dry_run)
    throw UsageError(Error("--dry-run does not go with a server").hint("add --here to plan on this machine"));
  if (config.release) {
    throw Error("the server runs a job from its files, and cannot be given a release")
        .hint("add --here to submit the release from this machine");
  }
  if (!config.secret_names.empty())
    throw Error("--secret cannot go through a server, which keeps each job's settings")
        .hint("add --here, or set the variable where the server is started");
  if (!config.submission.job.empty() && !config.code.script)
    throw Error("the job {} does not exist", config.submission.job).hint("give the path of a Python file");
  const std::unique_ptr<RemoteSubmit, void (*)(RemoteSubmit*)> cleanup(
      this, [](RemoteSubmit* self) { self->remove_created(); });
  Json job = upload_code(config);
  if (environment_.empty() && image_.empty()) build_environment(config);
  job["spark"]["pythonEnvResourceName"] = environment_;
  job["runtimeImageResourceName"] = image_;
  if (!name_.empty()) job["name"] = name_;
  job["name"] = create("jobs", job);
  return run(config, job);
}

}  // namespace envship::cli
