// The server's jobs.
#include "cli/commands.hpp"
#include "cli/server_run.hpp"

namespace envship::cli {
namespace {

constexpr int most_mounts = 20;

struct JobArguments {
  Client client;
  std::string name;
  Json job = Json::object();  ///< Only what the flags give, so that it also serves as an update or as overrides.
  std::map<int, Json> mounts;
  Json variables = Json::object();
  Strings filters;
  bool wait = false;

  [[nodiscard]] std::string job_url() const { return "jobs/" + required(name, "--name"); }

  [[nodiscard]] Json definition() const {
    Json all = job;
    all["name"] = name;
    for (const Json& mount : mounts | std::views::values) all["mounts"].push_back(mount);
    return all;
  }
};

void set_pair(Json& table, const std::string& pair) {
  if (!pair.contains('=')) throw UsageError("`{}` is not of the form KEY=VALUE", pair);
  table[cut(pair, "=").first] = cut(pair, "=").second;
}

Subcommand& add_spark_options(Subcommand& command, Json& job) {
  command.heading("Spark");
  for (const auto& [flag, key, help] :
       {std::tuple{"--application-file PATH", "file", "The script, relative to /app/mount"},
        {"--python-env-resource-name NAME", "pythonEnvResourceName", "The environment"},
        {"--spark-name NAME", "name", "The application's name"},
        {"--log-level LEVEL", "logLevel", "Such as WARN"},
        {"--driver-cores COUNT", "driverCores", "As in spark-submit"},
        {"--driver-memory SIZE", "driverMemory", "As in spark-submit"},
        {"--executor-cores COUNT", "executorCores", "As in spark-submit"},
        {"--executor-memory SIZE", "executorMemory", "As in spark-submit"},
        {"--num-executors COUNT", "numExecutors", "As in spark-submit"},
        {"--python-version VERSION", "pythonVersion", ""}}) {
    command.option(flag, [&job, key](const std::string& value) { job["spark"][key] = value; }, help);
  }
  for (const auto& [flag, key] : {std::pair{"--packages LIST", "spark.jars.packages"},
                                  {"--repositories LIST", "spark.jars.repositories"},
                                  {"--min-executors COUNT", "spark.dynamicAllocation.minExecutors"},
                                  {"--max-executors COUNT", "spark.dynamicAllocation.maxExecutors"},
                                  {"--initial-executors COUNT", "spark.dynamicAllocation.initialExecutors"}}) {
    command.option(
        flag, [&job, key](const std::string& value) { job["spark"]["conf"][key] = value; },
        std::format("Sets {}", key));
  }
  for (const auto& [flag, key] : {std::pair{"--file,--files PATHS", "files"},
                                  {"--jar,--jars PATHS", "jars"},
                                  {"--py-file,--py-files PATHS", "pyFiles"}}) {
    command.option(
        flag,
        [&job, key](const std::string& value) {
          for (const auto& path : split(value, ",")) job["spark"][key].push_back(path);
        },
        "Relative to /app/mount, or URIs");
  }
  return command
      .option(
          "--arg VALUE", [&job](const std::string& value) { job["spark"]["args"].push_back(value); },
          "An argument of the job")
      .option(
          "--conf KEY=VALUE", [&job](const std::string& pair) { set_pair(job["spark"]["conf"], pair); },
          "A Spark setting");
}

Subcommand& add_definition_options(Subcommand& command, JobArguments& given) {
  for (int number = 1; number <= most_mounts; ++number) {
    for (const auto& [part, key, help] :
         {std::tuple{"resource NAME", "resourceName", "Files to mount; further mounts are numbered on"},
          {"prefix FOLDER", "dirPrefix", "Their folder under /app/mount"}}) {
      command.option(
          std::format("--mount-{}-{}", number, part),
          [&given, number, key](const std::string& value) { given.mounts[number][key] = value; },
          number == 1 ? help : "");
    }
  }
  command.option(
             "--type TYPE", [&given](const std::string& value) { given.job["type"] = value; }, "Always spark")
      .option(
          "--runtime-image-resource-name NAME",
          [&given](const std::string& value) { given.job["runtimeImageResourceName"] = value; },
          "The image, on Kubernetes")
      .option(
          "--default-variable KEY=VALUE",
          [&given](const std::string& pair) { set_pair(given.job["defaultVariables"], pair); },
          "Fills {{{KEY}}} in arguments and settings");
  return add_spark_options(command, given.job);
}

void finish(const std::shared_ptr<JobArguments>& given, Subcommand command,
            const std::function<Result(const JobArguments&)>& action) {
  given->client.add_options(command).runs([=] { return action(*given); });
}

}  // namespace

void add_job(const Subcommand& envship) {
  const auto given = std::make_shared<JobArguments>();
  const Subcommand job = envship.add("job", "Manage the server's jobs");
  const auto add = [&](const std::string& name, const std::string& summary) {
    return job.add(name, summary).option("--name NAME", given->name, "The job");
  };

  finish(given, add_definition_options(add("create", "Create a job").heading("Options"), *given),
         [](auto& arguments) { return Result{arguments.client.call("POST", "jobs", arguments.definition())}; });
  finish(given, add_definition_options(add("update", "Change what the flags name").heading("Options"), *given),
         [](auto& arguments) {
           return Result{arguments.client.call("PATCH", arguments.job_url(), arguments.definition())};
         });
  finish(given, add("describe", "Show a job"),
         [](auto& arguments) { return shown(arguments.client.call("GET", arguments.job_url())); });
  finish(given, job.add("list", "List the jobs").option("--filter TERM", given->filters, "Such as name[like]etl%"),
         [](auto& arguments) { return shown(arguments.client.list("jobs", "jobs", arguments.filters)); });
  finish(given, add("delete", "Delete a job"),
         [](auto& arguments) { return Result{arguments.client.call("DELETE", arguments.job_url())}; });
  finish(
      given,
      add_spark_options(add("run", "Start a run; Spark options override the job's")
                            .flag("--wait", given->wait, "Wait for it, and fail if it does")
                            .option(
                                "--variable KEY=VALUE",
                                [=](const std::string& pair) { set_pair(given->variables, pair); }, "Fills {{{KEY}}}"),
                        given->job),
      [](auto& arguments) {
        const Json request{{"variables", arguments.variables}, {"overrides", arguments.job}};
        return started_run(arguments.client, arguments.client.start_run(arguments.job_url(), request), arguments.wait);
      });
}

}  // namespace envship::cli
