// `envship run`: the runs that were submitted from this machine, and those of the team server.
#include <unistd.h>

#include "base/report.hpp"
#include "cli/commands.hpp"
#include "cli/server_run.hpp"
#include "config/profile.hpp"
#include "pipeline/explain.hpp"
#include "pipeline/run.hpp"
#include "runs/visit.hpp"

namespace envship::cli {
namespace {

struct RunArguments {
  Client client;
  std::string id;
  std::string log_type = "driver/stdout";
  Strings filters;
  bool here = false;
  bool wait = false;

  [[nodiscard]] static runs::History history() {
    return runs::History(config::Surroundings::of_process().state_folder);
  }
  [[nodiscard]] bool has_server() const {
    return !here && !config::server_to_ask(client.server, config::Surroundings::of_process()).empty();
  }
  /// The server numbers its runs.
  [[nodiscard]] bool is_on_server() const { return to_number(required(id, "--id")).has_value(); }
  [[nodiscard]] std::string path_on_server() const { return "job-runs/" + required(id, "--id"); }
  [[nodiscard]] runs::RunFolder folder() const { return history().find(id); }
};

std::string time_in_record(std::int64_t seconds) {
  return iso_time(std::chrono::sys_seconds(std::chrono::seconds(seconds)));
}

/// With the names that the server has for the same things.
Json described(const runs::RunFolder& run) {
  const runs::Record record = run.read();
  Json fields{{"id", record.id},
              {"job", record.job},
              {"status", state_of(run, record)},
              {"user", record.user},
              {"started", time_in_record(record.started)},
              {"master", record.master},
              {"deployMode", record.deploy_mode},
              {"arguments", record.arguments},
              {"environment", record.environment}};
  if (!record.release.empty()) fields["release"] = record.release;
  if (record.is_accepted()) fields["onCluster"] = record.bookmark.name;
  if (record.has_ended()) fields["ended"] = time_in_record(record.ended);
  if (record.has_ended() && record.outcome != "unknown") fields["exitCode"] = record.exit_status;
  if (!record.explanation.cause.empty()) fields["message"] = record.explanation.cause;
  return fields;
}

std::optional<std::chrono::sys_seconds> time_of(const Json& run, const char* key) {
  std::tm parts{};
  if (strptime(run.value(key, "").c_str(), "%FT%T", &parts) == nullptr) return std::nullopt;
  return std::chrono::sys_seconds(std::chrono::seconds(timegm(&parts)));
}

Result as_table(const Json& all) {
  std::vector<Strings> rows{{"Run", "Job", "Status", "Started", "Took", "User", "Where"}};
  for (const Json& run : all) {
    const auto started = time_of(run, "started");
    const auto ended = time_of(run, "ended");
    const std::string status = run.value("status", "");
    const bool has_code = status == "failed" && run.contains("exitCode");
    rows.push_back({run["id"].is_string() ? run["id"].get<std::string>() : to_text(run["id"]),
                    join(split(run.value("job", "")), " "),
                    has_code ? std::format("failed ({})", to_text(run["exitCode"])) : status,
                    started ? time_ago(*started) : "-", started && ended ? human_duration(*ended - *started) : "-",
                    run.value("user", ""), run.value("master", "the server")});
  }
  return {all, table(rows)};
}

Json runs_from_here() {
  std::vector<std::pair<std::int64_t, runs::RunFolder>> found;
  std::vector<runs::RunFolder> unended;
  for (const runs::RunFolder& run : RunArguments::history().all()) {
    try {
      const runs::Record record = run.read();
      found.emplace_back(record.started, run);
      // A cluster that has been given up on is asked again only about a run that is named.
      if (record.is_accepted() && record.can_be_reopened() && !record.was_given_up()) unended.push_back(run);
    } catch (const Error& error) {
      if (error.code() != ENOENT) report::warn(error.what());
    }
  }
  revive(unended);
  std::ranges::stable_sort(found, {}, [](const auto& run) { return run.first; });
  Json all = Json::array();
  for (const runs::RunFolder& run : found | std::views::values) all.push_back(described(run));
  return all;
}

Result list_runs(const RunArguments& given) {
  if (given.has_server()) {
    if (!RunArguments::history().all().empty())
      report::note("These are the server's runs; --here lists this machine's");
    return as_table(given.client.list("job-runs", "runs", given.filters));
  }
  if (!given.filters.empty())
    throw UsageError(Error("--filter is for the server's runs").hint("give --server URL, or choose from --json"));
  return as_table(runs_from_here());
}

Result describe_run(const RunArguments& given) {
  if (given.is_on_server()) return shown(given.client.call("GET", given.path_on_server()));
  runs::revive({given.folder()});
  return shown(described(given.folder()));
}

void show_servers_log(const RunArguments& given, const Sink& sink) {
  if (given.wait) {
    ServerRun run(given.client, given.id);
    std::ignore =
        watch(run, given.log_type == "driver/stdout" ? cluster::Output{.out = sink} : cluster::Output{.err = sink});
  } else {
    std::uint64_t offset = 0;
    given.client.read_log(std::format("{}/logs?type={}&", given.path_on_server(), net::escape(given.log_type)), offset,
                          sink);
  }
}

void show_own_log(const RunArguments& given, const Sink& sink) {
  const runs::RunFolder run = given.folder();
  runs::LogReader log(given.log_type == "driver/stdout" ? run.stdout_log() : run.stderr_log());
  if (given.wait) {
    wait_for_end(run, [&] { log.show_new(sink); });
  } else {
    runs::revive({run});
    log.show_new(sink);
  }
}

Result show_log(const RunArguments& given) {
  if (!one_of(given.log_type, {"driver/stdout", "driver/stderr", "submitter/stderr"}))
    throw Error("there is no log of the type `{}`", given.log_type).hint("use driver/stdout or driver/stderr");
  std::string text;
  const Sink sink = wants_json() ? Sink([&](std::string_view bytes) { text += bytes; }) : to_stream(STDOUT_FILENO);
  (given.is_on_server() ? show_servers_log : show_own_log)(given, sink);
  return {{{"log", text}}};
}

Result wait_for_run(const RunArguments& given) {
  if (given.is_on_server()) {
    ServerRun run(given.client, given.id);
    const int status = watch(run, {});
    report::note(std::format("Run {}: {}", given.id, run.record().value("status", "")));
    return {.data = run.record(), .status = status};
  }
  const runs::Record record = wait_for_end(given.folder(), [] {});
  report::note(std::format("Run {}: {}", record.id, record.outcome));
  pipeline::show(record.explanation, to_stream(STDERR_FILENO));
  return {.data = described(given.folder()), .status = record.exit_status};
}

Result kill_run(const RunArguments& given) {
  if (given.is_on_server()) return {given.client.call("POST", given.path_on_server() + "/kill")};
  report::note(std::format("Run {}: {}", given.id, stop(given.folder()).outcome));
  return {described(given.folder())};
}

Result rerun(const RunArguments& given) {
  if (!given.is_on_server()) {
    throw Error("only the server keeps a run's files, and run {} was submitted from here", given.id)
        .hint("submit it again; `submit --release` runs the very same code each time");
  }
  return started_run(given.client, to_text(given.client.call("POST", given.path_on_server() + "/rerun").at("id")),
                     given.wait);
}

Result keep_run(const RunArguments& given) {
  pipeline::resume(given.folder(), Environ::of_process());
  return {};
}

}  // namespace

void add_run(const Subcommand& envship) {
  const auto given = std::make_shared<RunArguments>();
  const Subcommand run = envship.add("run", "Come back to a run, on any cluster or the server");
  const auto add = [&](const std::string& name, const std::string& summary) {
    return run.add(name, summary).option("--id ID", given->id, "The run");
  };
  const auto finish = [&](Subcommand command, Result (*action)(const RunArguments&)) {
    given->client.add_options(command).runs([=] { return action(*given); });
  };

  finish(run.add("list", "List the runs")
             .flag("--here", given->here, "Those of this machine, although a server is set")
             .option("--filter TERM", given->filters, "For the server, such as status[eq]failed"),
         list_runs);
  finish(add("describe", "Show a run"), describe_run);
  finish(add("logs", "Show a run's log")
             .option("--type TYPE", given->log_type, "driver/stdout (the default) or driver/stderr")
             .flag("-f,--follow", given->wait, "Go on until the run ends"),
         show_log);
  finish(add("wait", "Wait for a run, and exit with its status"), wait_for_run);
  finish(add("kill", "Stop a run"), kill_run);
  finish(add("rerun", "Start one of the server's runs again, exactly as it was")
             .flag("--wait", given->wait, "Wait for it, and fail if it does"),
         rerun);
  finish(add("keep", ""), keep_run);
}

}  // namespace envship::cli
