#include "pipeline/recorded_run.hpp"

#include "base/hash.hpp"
#include "base/machine.hpp"
#include "base/report.hpp"
#include "document/redaction.hpp"
#include "pipeline/run.hpp"
#include "runs/keeper.hpp"

namespace envship::pipeline {
namespace {

runs::Record record_of(const config::Config& config, const Delivery& delivery) {
  const auto& project = delivery.release.built.project;
  return {.id = delivery.plan.run_name,
          .job = config.job_name(),
          .arguments = without_secrets(Json(config.submission.job_arguments)),
          .master = fit_for_screen(config.cluster.master),
          .deploy_mode = config.cluster.deploy_mode,
          .environment = delivery.release.bundle.manifest.id(),
          .release = config.release ? without_credentials(config.release->uri) : "",
          .checkout = project ? project->place.top : "",
          .user = user_at_host()};
}

/// The same for a command that a person or a scheduler runs again.
std::string key_of_submission(const runs::Record& record) {
  return key_of(record.master, record.environment, record.job, to_text(record.arguments));
}

void refuse_second_start(const runs::History& history, const runs::Record& record) {
  const auto earlier = history.run_in_doubt(key_of_submission(record));
  if (!earlier) return;
  throw Error("this job was submitted as run {}, which may still be running", *earlier)
      .hint("`envship run wait --id {0}` comes back to it; after `envship run kill --id {0}` it can be submitted again",
            *earlier);
}

/// A home folder that cannot be written, as in many containers, must not keep a job from running.
std::unique_ptr<runs::Journal> open_journal(const runs::History& history, const runs::Record& record, bool is_needed) {
  try {
    auto journal = std::make_unique<runs::Journal>(history.create(record.id), record);
    history.note_submission(key_of_submission(record), record.id);
    return journal;
  } catch (const Error& error) {
    constexpr std::string_view fix = "set XDG_STATE_HOME to a folder that you can write to";
    if (is_needed) throw Error("{}", error.what()).hint("{}", fix);
    report::warn(std::format("{}; so this run is not recorded, and ends with the terminal: {}", error.what(), fix));
    return nullptr;
  }
}

/// A level that a job sets as it runs leaves no trace in the log. One that hides INFO asks for no more than is shown.
bool job_asks_for_log(const fs::path& script) {
  const std::string call = cut(try_read_file(script).value_or(""), "setLogLevel(").second;
  return !call.empty() && !contains_any(lower(call.substr(0, 8)), {"warn", "error", "fatal", "off"});
}

Sink until_keeper_leaves(const Sink& sink) {
  return [sink](std::string_view bytes) {
    if (!runs::keeper::has_left()) sink(bytes);
  };
}

}  // namespace

int run_recorded(const config::Config& config, const cluster::Backend& backend, Delivery delivery,
                 const cluster::Output& screen, const std::function<void()>& on_detach) {
  const runs::History history(config.here.state_folder);
  const runs::Record record = record_of(config, delivery);
  RunOptions options{.project = delivery.release.built.project.transform([](const auto& own) { return own.place; })};
  delivery.release = {};  // A job may run for days, and its packages' file lists are no longer needed.
  refuse_second_start(history, record);
  const auto journal = open_journal(history, record, static_cast<bool>(on_detach));
  if (!journal) return run(backend, delivery.plan, screen, options);

  // Over Spark Connect no JVM speaks here, and stderr is the job's own.
  const bool spark_speaks = backend.has_jvm_here() || !backend.driver_is_here();
  options.journal = journal.get();
  options.hides_chatter = spark_speaks && !user_has_set_logging(config, delivery.plan.submission.job);
  report::note(
      std::format("Starting run {0}; its whole log: envship run logs --id {0} --type driver/stderr", record.id));
  runs::keeper::take_over(journal->folder().stderr_log(), [id = record.id] { report::warn(how_to_come_back(id)); });
  const auto detach = [&](const cluster::Bookmark& bookmark) {
    if (!on_detach || bookmark.name.empty() || runs::keeper::has_left()) return;
    on_detach();
    runs::keeper::leave(0);
  };
  const cluster::Output output{until_keeper_leaves(screen.out), until_keeper_leaves(screen.err), detach};
  const int status = run(backend, delivery.plan, output, options);
  history.forget_old_runs();
  return status;
}

bool user_has_set_logging(const config::Config& config, const fs::path& script) {
  const spark::Submission& submission = config.submission;
  const auto has_flag = [&](const char* flag) { return std::ranges::contains(submission.other_flags(), flag); };
  const std::string java_options =
      submission.get("spark.driver.extraJavaOptions") + config.here.variables.get("SPARK_SUBMIT_OPTS").value_or("");
  const fs::path conf = config.cluster.local_spark.value_or(spark::Installation()).conf_folder(config.here.variables);
  return has_flag("--verbose") || has_flag("-v") || !submission.get("spark.log.level").empty() ||
         java_options.contains("log4j") || try_read_file(conf / "log4j2.properties") ||
         try_read_file(conf / "log4j.properties") || job_asks_for_log(script);
}

std::string how_to_come_back(std::string_view id) {
  return std::format(
      "the job goes on; `envship run logs -f --id {0}` follows it, and `envship run kill --id {0}` stops it", id);
}

}  // namespace envship::pipeline
