#include <unistd.h>

#include "base/secrets.hpp"
#include "cli/commands.hpp"
#include "cli/remote_submit.hpp"
#include "cluster/backends.hpp"
#include "cluster/driver_link.hpp"
#include "document/documents.hpp"
#include "pipeline/configure.hpp"
#include "pipeline/deliver.hpp"
#include "pipeline/recorded_run.hpp"
#include "pipeline/run.hpp"
#include "runs/keeper.hpp"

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

Result result_for(const pipeline::Delivery& delivery) {
  return {.data = {{"id", delivery.release.bundle.manifest.id()},
                   {"uploaded", delivery.published.uploaded},
                   {"uploaded_bytes", delivery.published.uploaded_bytes}}};
}

/// A shell leaves no record, and the server keeps its own. With no sinks in `screen`, the job has the terminal.
Result run_unrecorded(const config::Config& config, const cluster::Backend& backend, pipeline::Delivery delivery,
                      const cluster::Output& screen) {
  Result result = result_for(delivery);
  const auto place = delivery.release.built.project.transform([](const auto& project) { return project.place; });
  delivery.release = {};  // A job may run for days, and its packages' file lists are no longer needed.
  result.status =
      pipeline::run(backend, delivery.plan, screen, {.project = place, .is_in_checkout = config.code.mount.empty()});
  result.data["status"] = result.status;
  return result;
}

Result run_as_keeper(const config::Config& config, const cluster::Backend& backend, pipeline::Delivery delivery) {
  Result result = result_for(delivery);
  result.data["run"] = delivery.plan.run_name;
  const Result detached{result.data, delivery.plan.run_name + "\n"};
  std::function<void()> on_detach;
  if (config.detach || backend.is_told_not_to_wait()) on_detach = [&] { print(detached); };
  result.status = pipeline::run_recorded(config, backend, std::move(delivery), job_screen(), on_detach);
  // A client that logs nothing, beside a ResourceManager that cannot be asked, gives no sign before the job's end.
  if (config.detach && result.status == 0) result.text = detached.text;
  result.data["status"] = result.status;
  return result;
}

pipeline::Then next_step(const config::Config& config) {
  return config.dry_run ? pipeline::Then::print : pipeline::Then::run;
}

void require_job(const config::Flags& flags) {
  if (!flags.submission.job.empty() || !flags.module.empty() || !flags.console_script.empty() || !flags.release.empty())
    return;
  throw UsageError(Error("no job was named").hint("envship submit [flags] job.py [arguments]"));
}

Result submit(const config::Flags& flags, RemoteSubmit& remote) {
  require_job(flags);
  if (remote.is_wanted(flags)) return remote.submit(pipeline::configure(flags, {.submitted_elsewhere = true}));
  const bool is_recorded = !flags.dry_run && flags.mount.empty();
  if (is_recorded) runs::keeper::split_off();
  const config::Config config = pipeline::configure(flags);
  const auto backend = cluster::backend_for(config);
  pipeline::Stores stores(config);
  pipeline::Delivery delivery = deliver(config, stores, *backend, next_step(config));
  if (config.dry_run) return print_plan(config, *backend, delivery);
  return is_recorded ? run_as_keeper(config, *backend, std::move(delivery))
                     : run_unrecorded(config, *backend, std::move(delivery), job_screen());
}

Result shell(const config::Flags& flags) {
  if (!flags.submission.job.empty()) throw UsageError(Error("the shell takes no job").hint("use `envship submit`"));
  const config::Config config = pipeline::configure(flags, {.is_interactive = true});
  const auto backend = cluster::backend_for(config);
  if (!backend->driver_is_here()) {
    throw Error("the shell's driver runs on this machine")
        .hint("use client mode; for Livy, see `envship conf --for sparkmagic`");
  }
  pipeline::Stores stores(config);
  pipeline::Delivery delivery = deliver(config, stores, *backend, next_step(config));
  return config.dry_run ? print_plan(config, *backend, delivery)
                        : run_unrecorded(config, *backend, std::move(delivery), {});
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
  named.flag("--detach", flags->detach, "Print the run's id once the cluster has accepted the job, and leave");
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
