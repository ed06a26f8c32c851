#include "server/runs.hpp"

#include <sys/file.h>
#include <sys/sysinfo.h>

#include <csignal>

#include "document/documents.hpp"
#include "document/redaction.hpp"
#include "spark/submission.hpp"

namespace envship::server {
namespace {

/// $0 is the run's folder.
constexpr const char* keeper =
    R"(trap : TERM; echo $$ > "$0/pid"; "$@" > "$0/stdout"; echo $? > "$0/ending"; mv "$0/ending" "$0/status")";

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

bool is_alive(const fs::path& folder) {
  const Fd lock = Fd::try_open(folder / "lock", O_RDWR);
  return lock && !lock.lock(LOCK_EX | LOCK_NB);
}

std::optional<int> number_in(const fs::path& file) {
  return to_number(trim(try_read_file(file).value_or(""))).transform([](auto number) {
    return static_cast<int>(number);
  });
}

/// Where the time went, in the order that it did.
Json phases(const Json& run, const Json& timings) {
  const double in_spark = timings.value("run", 0.0);
  return {{"queued", run.value("launchedAt", 0.0) - run.value("createdAt", 0.0)},
          {"environment", timings.value("total", 0.0) - in_spark},
          {"spark", in_spark}};
}

}  // namespace

Json Runs::start(const std::string& job, const Json& request, const std::string& user) {
  const Fields fields(request);
  const Json request_id = fields.text("requestID").empty() ? Json() : Json(job + "/" + fields.text("requestID"));
  Json started;
  database_.transaction([&] {
    if (const auto earlier = database_.document("SELECT id FROM runs WHERE request = ?", {request_id})) {
      Refusal repeated(409, "that request has started run {} already", to_text(*earlier));
      repeated.details["id"] = *earlier;
      throw Refusal(repeated);
    }
    started = enqueue(jobs_.snapshot(job, fields, at_path(request, "/overrides/spark")), request_id, user);
  });
  worker_.nudge();
  return started;
}

Json Runs::repeat(const std::string& id, const std::string& user) {
  Json started;
  database_.transaction([&] {
    std::ignore = describe(id);
    started = enqueue(database_.document("SELECT document FROM snapshots WHERE run = ?", {id}).value_or(Json()),
                      nullptr, user);
  });
  worker_.nudge();
  return started;
}

Json Runs::enqueue(const Json& snapshot, const Json& request_id, const std::string& user) {
  Json run{{"job", snapshot["job"]},       {"type", "spark"},
           {"status", "starting"},         {"user", user},
           {"started", timestamp()},       {"createdAt", seconds_now()},
           {"mounts", snapshot["mounts"]}, {"spark", {{"spec", without_secrets(snapshot["spark"])}}}};
  for (const auto* key : {"environment", "image"}) {
    if (snapshot.contains(key)) run[key] = snapshot[key];
  }
  const Json id =
      database_
          .document("INSERT INTO runs (job, status, request, document) VALUES (?, 'starting', ?, ?) RETURNING id",
                    {snapshot["job"], request_id, run})
          .value_or(0);
  update(id, {{"id", id}});
  database_.run("INSERT INTO snapshots VALUES (?, ?)", {id, snapshot});
  for (const Json& blob : snapshot["files"]) database_.run("INSERT OR IGNORE INTO pinned_blobs VALUES (?)", {blob});
  return {{"id", id}};
}

void Runs::update(const Json& id, const Json& changes) {
  database_.run(
      "UPDATE runs SET document = json_patch(document, ?1), status = coalesce(?1 ->> 'status', status) WHERE id = ?2",
      {changes, id});
}

std::string Runs::describe(const std::string& id) const {
  auto rows = database_.run("SELECT document FROM runs WHERE id = ?", {id});
  if (rows.empty()) throw Refusal(404, "there is no run {}", id);
  return std::move(rows[0][0]);
}

fs::path Runs::log_of(const std::string& id, const std::string& type) const {
  if (!one_of(type, {"driver/stdout", "driver/stderr", "submitter/stderr"}))
    throw Refusal(400, "type: expected driver/stdout, driver/stderr or submitter/stderr");
  return folder_of(Json::parse(describe(id))["id"]) / cut(type, "/").second;
}

void Runs::kill(const std::string& id) {
  const std::scoped_lock lock(processes_);
  const Json run = Json::parse(describe(id));
  if (run["status"] == "starting") update(run["id"], {{"status", "killed"}, {"ended", timestamp()}});
  if (run["status"] == "running" && !run.contains("killedAt")) update(run["id"], {{"killedAt", seconds_now()}});
  worker_.nudge();
}

void Runs::advance() {
  const std::scoped_lock lock(processes_);
  for (const Json& run : database_.documents("SELECT document FROM runs WHERE status = 'running'")) observe(run);
  const auto running = std::ssize(database_.run("SELECT id FROM runs WHERE status = 'running'"));
  for (const Json& run : database_.documents("SELECT document FROM runs WHERE status = 'starting' ORDER BY id LIMIT ?",
                                             {std::max(0L, site_.most_runs - running)})) {
    try {
      launch(run);
    } catch (const std::exception& error) {
      update(run["id"], {{"status", "failed"}, {"ended", timestamp()}, {"message", error.what()}});
    }
  }
}

void Runs::launch(const Json& run) {
  const fs::path folder = folder_of(run["id"]);
  const Json snapshot =
      database_.document("SELECT document FROM snapshots WHERE run = ?", {run["id"]}).value_or(Json());
  remove_tree(folder);
  resources_.copy_out(snapshot.at("files"), folder / "mount");
  Strings arguments{"--result", folder / "result"};
  arguments.append_range(submit_arguments(snapshot, site_, folder / "mount", folder / "settings"));
  Command submit = site_.envship("submit", arguments);
  submit.arguments.insert_range(submit.arguments.begin(), Strings{"/bin/sh", "-c", keeper, folder});
  submit.folder = folder / "mount";

  const Fd alive = Fd::create(folder / "lock");
  alive.lock(LOCK_EX);
  update(run["id"], {{"status", "running"}, {"launchedAt", seconds_now()}});
  const pid_t process = start_detached(submit, folder / "stderr", &alive);
  std::thread([process] { wait_for(process); }).detach();
}

void Runs::observe(const Json& run) {
  const fs::path folder = folder_of(run["id"]);
  const bool alive = is_alive(folder);
  const auto status = number_in(folder / "status");
  const auto process = number_in(folder / "pid");
  if (alive && !status) {
    if (!process || !run.contains("killedAt")) return;
    // envship stops a job on the cluster when it is asked politely, and has a minute to do so.
    const bool overdue = seconds_now() - run.value("killedAt", 0.0) > 60;
    if (overdue || !run.contains("signalled")) ::kill(-*process, overdue ? SIGKILL : SIGTERM);
    if (!run.contains("signalled")) update(run["id"], {{"signalled", true}});
    return;
  }
  // The server died just before it began. After a power cut, a run that did begin may look the same.
  struct sysinfo machine{};
  sysinfo(&machine);
  const bool same_boot = seconds_now() - run.value("launchedAt", 0.0) < static_cast<double>(machine.uptime);
  if (!process && !status && same_boot && !run.contains("killedAt")) return update(run["id"], {{"status", "starting"}});

  const Json result = Json::parse(try_read_file(folder / "result").value_or("{}"), nullptr, false);
  Json changes{{"ended", timestamp()}, {"status", status == 0 ? "succeeded" : "failed"}};
  if (status) changes["exitCode"] = *status;
  if (status != 0 && run.contains("killedAt")) changes["status"] = "killed";
  if (!status && !run.contains("killedAt"))
    changes.update({{"status", "unknown"}, {"message", "its process was lost, as happens when the machine restarts"}});
  if (result.contains("error")) changes["message"] = result["error"];
  if (result.contains("timings")) changes["timings"] = phases(run, result["timings"]);
  update(run["id"], changes);
  for (const auto* name : {"mount", "settings"}) remove_tree(folder / name);
}

}  // namespace envship::server
