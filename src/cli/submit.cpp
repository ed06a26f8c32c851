#include "pipeline/run.hpp"

#include <unistd.h>

#include "base/secrets.hpp"
#include "cli/commands.hpp"
#include "cli/remote_submit.hpp"

namespace envship::cli {
namespace {

Result describe_plan(steps::Context& context, const spark::Cluster& cluster, const steps::Prepared& prepared,
                     const steps::Shipped& shipped) {
  const bundle::Manifest& manifest = prepared.bundle.manifest;
  Json plan = describe_run(context, cluster, shipped);
  const std::string action = plan.contains("command") ? shell_line(plan["command"]) : to_text(plan["request"], 2);
  const std::string master = without_credentials(context.master());
  const std::string mode = cluster.cluster_mode ? "cluster" : "client";
  plan.update({{"master", master},
               {"deploy_mode", mode},
               {"spark", cluster.spark},
               {"python", manifest.python},
               {"id", manifest.id()},
               {"packages", prepared.built.environment.distributions()},
               {"layers", manifest.all_layers()}});
  const std::string summary =
      table({{"# Cluster:", std::format("Spark {}, {}, {} mode", cluster.spark.str(), master, mode)},
             {"# Python:", std::format("{} for {}", manifest.python.str(), manifest.arch)},
             {"# Layers:", std::format("{}, {}", manifest.all_layers().size(), human_size(manifest.packed_size()))}});
  return {plan, summary + action + "\n"};
}

Result submit(steps::Options options, bool interactive) {
  if (interactive && !options.submission.job.empty())
    throw UsageError(Error("the shell takes no job").hint("use `envship submit`"));
  steps::Context context(std::move(options));
  const spark::Cluster cluster = context.cluster();
  if (interactive && !cluster.driver_is_here())
    throw Error("the shell's driver runs on this machine")
        .hint("use client mode; for Livy, see `envship conf --for sparkmagic`");
  std::optional<steps::Prepared> prepared;
  const steps::Shipped shipped = make_ready(context, cluster, prepared);
  if (context.options.dry_run) return describe_plan(context, cluster, *prepared, shipped);

  // A job may run for days, and its packages' file lists are no longer needed.
  const Json facts{{"id", prepared->bundle.manifest.id()},
                   {"uploaded", shipped.uploaded},
                   {"uploaded_bytes", shipped.uploaded_bytes}};
  prepared.reset();
  const spark::Output output =
      interactive ? spark::Output()
                  : spark::Output{to_stream(wants_json() ? STDERR_FILENO : STDOUT_FILENO), to_stream(STDERR_FILENO)};
  Result result{.data = facts, .status = run_job(context, cluster, shipped, output)};
  result.data["status"] = result.status;
  return result;
}

void add(Subcommand command, bool interactive) {
  const auto options = std::make_shared<steps::Options>();
  const auto remote = std::make_shared<RemoteSubmit>();
  const auto take_settings = [=](const std::string& file) {
    for (const auto& [key, value] : spark::parse_properties(read_file(file))) options->submission.set(key, value);
  };
  command.flag("--dry-run", options->dry_run, "Build, then print the plan and the command line instead of running it")
      .option("--mount FOLDER", options->mount, "")
      .option("--settings FILE", take_settings, "")
      .environment_options(*options)
      .cluster_options(*options)
      .spark_arguments(options->submission, interactive ? "" : "JOB [ARGUMENTS]");
  if (!interactive) remote->add_options(command, *options);
  command.runs([=] {
    const Strings& unknown = options->submission.other_flags();
    if (!interactive && options->submission.job.empty() && unknown.size() >= 2 && unknown.back().ends_with(".py")) {
      throw UsageError(Error("{} is not an option of envship, so Spark would take {} as its value", unknown.end()[-2],
                             unknown.back())
                           .hint("did you mean `{}`?", closest(unknown.end()[-2], command_words().at("submit"))));
    }
    if (!interactive && options->submission.job.empty())
      throw UsageError(Error("no job was named").hint("envship submit [flags] job.py [arguments]"));
    return !interactive && remote->is_wanted(*options) ? remote->submit(*options) : submit(*options, interactive);
  });
}

}  // namespace

void add_submit(const Subcommand& envship) {
  add(envship.add("submit", "Build, check, ship and run a job"), false);
  add(envship.add("shell", "Start the pyspark shell with a shipped environment"), true);
  add(envship.add("spark", "").add("submit", "As `envship submit`, in the cde command's spelling"), false);
}

}  // namespace envship::cli
