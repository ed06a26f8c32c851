#include "bundle/project_layout.hpp"
#include "cache/cache.hpp"
#include "cli/commands.hpp"
#include "pipeline/configure.hpp"
#include "pipeline/local_spark.hpp"
#include "pipeline/release.hpp"

namespace envship::cli {
namespace {

constexpr std::string_view exec_script =
#include "cli/exec.py.inc"
    ;

/// Only pytest is added by its name. To install any word that was typed could fetch a stranger's package.
Strings tools_for(const Strings& words) {
  const bool runs_pytest = words[0] == "pytest" || (words.size() > 2 && words[1] == "-m" && words[2] == "pytest");
  return runs_pytest ? Strings{"pytest"} : Strings();
}

Command in_environment(const Strings& words, const config::Config& config, const pipeline::Release& release) {
  const spark::Installation spark = pipeline::spark_to_run(config);
  const fs::path launcher = release.local_launcher();
  const Environ& variables = config.here.variables;
  Command command = spark.command("spark-submit", {});
  command.arguments = {launcher, "-c", std::string(exec_script)};
  command.arguments.append_range(words);
  command.variables["PYSPARK_PYTHON"] = command.variables["PYSPARK_DRIVER_PYTHON"] = launcher;
  command.variables["PYTHONPATH"] = join(spark.python_path(), ":");
  command.variables["PATH"] =
      std::format("{}:{}", spark.submit.parent_path(), variables.get("PATH").value_or("/usr/bin:/bin"));
  command.variables["SPARK_LOCAL_IP"] = variables.get("SPARK_LOCAL_IP").value_or("127.0.0.1");
  if (const auto& project = release.built.project)
    command.variables[bundle::checkout_variable(release.bundle.manifest)] = project->place.top;
  return command;
}

Result run_exec(const config::Flags& flags, const Strings& words) {
  if (words.empty())
    throw UsageError(Error("no command was named").hint("envship exec [flags] -- COMMAND [arguments]"));
  const config::Config config = pipeline::configure(flags, {.tools = tools_for(words), .is_interactive = true});
  pipeline::Stores stores(config);
  const pipeline::Release release = make_release(config, stores, pipeline::choose_source(config));
  const Command command = in_environment(words, config, release);
  cache::finish_building();
  bool interrupted = false;
  return {.status = run_in_foreground(command, {}, {}, interrupted)};
}

}  // namespace

void add_exec(const Subcommand& envship) {
  const auto flags = std::make_shared<config::Flags>();
  const auto words = std::make_shared<Strings>();
  envship.add("exec", "Run a command here, in the environment that would be shipped")
      .project_options(*flags)
      .environment_options(*flags)
      .trailing_command(*words)
      .runs([=] { return run_exec(*flags, *words); });
}

}  // namespace envship::cli
