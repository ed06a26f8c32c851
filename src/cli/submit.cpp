#include <unistd.h>

#include "base/secrets.hpp"
#include "cli/commands.hpp"
#include "cli/remote_submit.hpp"
#include "cluster/backends.hpp"
#include "cluster/driver_link.hpp"
#include "document/documents.hpp"
#include "pipeline/configure.hpp"
#include "pipeline/deliver.hpp"
#include "pipeline/run.hpp"

namespace envship::cli {
namespace {

Result print_plan(const config::Config& config, const cluster::Backend& backend, const pipeline::Delivery& delivery) {
  const bundle::Manifest& manifest = delivery.release.bundle.manifest;
  const config::Cluster& cluster = config.cluster;
  const std::string master = fit_for_screen(cluster.master);
  Json plan = to_print(delivery.plan);
  std::vector<Strings> rows{
      {"# Cluster:", std::format("Spark {}, {}, {} mode", cluster.spark.str(), master, cluster.deploy_mode)},
      {"# Python:", std::format("{} for {}", manifest.python.str(), manifest.arch)},
      {"# Layers:", std::format("{}, {}", manifest.all_layers().size(), human_size(manifest.packed_size()))}};
  if (const auto& uploads = delivery.plan.uploads) {
    rows.push_back({"# Uploads:", std::format("{} and {} to {}, unless it has them",
                                              count_of(uploads->manifest.all_layers().size(), "layer"),
                                              count_of(uploads->files.size(), "file"),
                                              without_credentials(store::likely_uri(backend.store())))});
  }
  for (const auto& [name, value] : plan.value("variables", spark::Properties()))
    rows.push_back({"# Variable:", name + "=" + shell_quote(value)});
  const std::string launch = plan.contains("command") ? shell_line(plan["command"]) : to_text(plan["request"], 2);
  plan.update({{"master", master},
               {"deploy_mode", cluster.deploy_mode},
               {"spark", cluster.spark},
               {"python", manifest.python},
               {"id", manifest.id()},
               {"packages", delivery.release.built.environment.distributions()},
               {"layers", manifest.all_layers()}});
  return {plan, table(rows) + launch + "\n"};
}

/// With no sinks in `output`, the job has the terminal.
Result deliver_and_run(const config::Config& config, const cluster::Backend& backend, const cluster::Output& output) {
  pipeline::Stores stores(config);
  pipeline::Delivery delivery =
      deliver(config, stores, backend, config.dry_run ? pipeline::Then::print : pipeline::Then::run);
  if (config.dry_run) return print_plan(config, backend, delivery);
  Result result{.data = {{"id", delivery.release.bundle.manifest.id()},
                         {"uploaded", delivery.published.uploaded},
                         {"uploaded_bytes", delivery.published.uploaded_bytes}}};
  const auto place =
      delivery.release.built.project.transform([](const project::Project& project) { return project.place; });
  delivery.release = {};  // A job may run for days, and its packages' file lists are no longer needed.
  result.status = pipeline::run(backend, delivery.plan, output, place);
  result.data["status"] = result.status;
  return result;
}

void require_job(const config::Flags& flags) {
  if (!flags.submission.job.empty() || !flags.module.empty() || !flags.console_script.empty() || !flags.release.empty()) return;
  throw UsageError(Error("no job was named").hint("envship submit [flags] job.py [arguments]"));
}

Result submit(const config::Flags& flags, RemoteSubmit& remote) {
  require_job(flags);
  if (remote.is_wanted(flags)) return remote.submit(pipeline::configure(flags, {.submitted_elsewhere = true}));
  const config::Config config = pipeline::configure(flags);
  return deliver_and_run(config, *cluster::backend_for(config),
                         {to_stream(wants_json() ? STDERR_FILENO : STDOUT_FILENO), to_stream(STDERR_FILENO)});
}

Result shell(const config::Flags& flags) {
  if (!flags.submission.job.empty()) throw UsageError(Error("the shell takes no job").hint("use `envship submit`"));
  const config::Config config = pipeline::configure(flags, {.is_interactive = true});
  const auto backend = cluster::backend_for(config);
  if (!backend->driver_is_here()) {
    throw Error("the shell's driver runs on this machine")
        .hint("use client mode; for Livy, see `envship conf --for sparkmagic`");
  }
  return deliver_and_run(config, *backend, {});
}

/// For the Python module. The wait ends with a signal, or when stdin closes because that process has died.
Result hold_driver_link(const std::string& link, const std::string& launcher) {
  const cluster::DriverLink held(link, launcher);
  to_stream(STDOUT_FILENO)("\n");
  for (char byte = 0; read(STDIN_FILENO, &byte, 1) > 0;) {
  }
  return {};
}

Subcommand with_run_options(Subcommand command, config::Flags& flags, const std::string& usage) {
  const auto take_settings = [&flags](const std::string& file) {
    for (const auto& [key, value] : read_json(file).get<spark::Properties>()) flags.submission.set(key, value);
  };
  return command
      .flag("--dry-run", flags.dry_run, "Build, then print the plan and the command line instead of running it")
      .flag("--no-check", flags.no_check, "Skip the checks")
      .option("--mount FOLDER", flags.mount, "")
      .option("--settings FILE", take_settings, "")
      .project_options(flags)
      .environment_options(flags)
      .cluster_options(flags)
      .spark_arguments(flags.submission, usage);
}

void add_submit_as(Subcommand named) {
  const auto flags = std::make_shared<config::Flags>();
  const auto remote = std::make_shared<RemoteSubmit>();
  Subcommand command = with_run_options(named.entry_options(*flags).release_option(*flags), *flags, "JOB [ARGUMENTS]");
  remote->add_options(command, *flags);
  command.runs([=] { return submit(*flags, *remote); });
}

}  // namespace

void add_submit(const Subcommand& envship) {
  add_submit_as(envship.add("submit", "Build, check, ship and run a job"));
  const auto flags = std::make_shared<config::Flags>();
  with_run_options(envship.add("shell", "Start the pyspark shell with a shipped environment"), *flags, "").runs([=] {
    return shell(*flags);
  });
  add_submit_as(envship.add("spark", "").add("submit", "As `envship submit`, in the cde command's spelling"));
  const auto paths = std::make_shared<std::pair<std::string, std::string>>();
  envship.add("driver-link", "")
      .option("link PATH", paths->first, "")
      .option("launcher PATH", paths->second, "")
      .runs([=] { return hold_driver_link(paths->first, paths->second); });
}

}  // namespace envship::cli
