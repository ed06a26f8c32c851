// The routes: Cloudera Data Engineering's Jobs API, and a few of envship's own.
#include "server/server.hpp"

#include <sys/file.h>

#include "base/secrets.hpp"
#include "document/redaction.hpp"
#include "environment/user_code.hpp"
#include "server/builds.hpp"
#include "server/openapi.hpp"
#include "server/runs.hpp"

namespace envship::server {
namespace {

using enum Route::Access;

constexpr std::string_view page =
#include "server/web/index.html.inc"
    ;
constexpr std::string_view script =
#include "server/web/app.js.inc"
    ;
constexpr std::string_view style =
#include "server/web/style.css.inc"
    ;

const std::string api = "/dex/api/v1";
const std::string paging = " ?limit&offset&orderby&orderasc&filter";

Reply json(const Json& body, int status = 200) { return {status, to_text(body)}; }
Reply nothing() { return {.status = 204}; }

/// A log that has not begun is empty.
Reply log(const fs::path& file, const Call& call) {
  Reply reply{.type = "text/plain; charset=utf-8", .offset = to_number(parameter(call.query, "offset")).value_or(0)};
  if (Fd opened = Fd::try_open(file)) reply.file = std::make_shared<Fd>(std::move(opened));
  return reply;
}

class Server {
 public:
  Server(const Site& site, const Limits& limits)
      : database_(site.data / "envship.db"),
        tokens_(database_, site.data / "admin-token"),
        resources_(database_, site.data, limits),
        jobs_(database_, resources_),
        builds_(database_, resources_, site),
        runs_(database_, resources_, jobs_, site) {}

  [[nodiscard]] const Tokens& tokens() const { return tokens_; }

  std::vector<Route> routes() {
    std::vector<Route> all;
    for (const auto& some : {resource_routes(), job_routes(), run_routes(), service_routes()}) all.append_range(some);
    all.push_back({"GET", "/openapi.json", "",
                   [text = to_text(describe_api(all))](auto&) { return Reply{.body = text}; }, anyone});
    return all;
  }

 private:
  Reply upload(const Call& call, const std::function<void(const fs::path&)>& keep) {
    std::ignore = resources_.describe(call.parts[0], false);
    const TempFolder folder(resources_.uploads().path());
    call.receive(folder.path() / "archive");
    if (!fs::exists(folder.path() / "archive")) write_file(folder.path() / "archive", "");
    keep(folder.path() / "archive");
    builds_.nudge();
    return json(resources_.describe(call.parts[0], false), 201);
  }

  /// A run is stored with its secrets hidden, but an earlier release hid fewer. Parsing is spared those who could
  /// read them anyway, by running a job.
  static Reply runs_for(const auto& call, const std::string& text) {
    return Reply{.body = call.caller.read_only ? to_text(without_secrets(Json::parse(text))) : text};
  }

  /// In pieces that overlap, since a resource may have gigabytes.
  static bool holds_secret(const Fd& file) {
    constexpr std::uint64_t piece = 1 << 20;
    for (std::uint64_t offset = 0; offset < file.size(); offset += piece) {
      const std::string text = file.read(offset, std::min(piece + 4096, file.size() - offset));
      if (text.contains('\0')) return false;
      if (std::ranges::any_of(lines(text), [](const auto& line) { return secrecy_of("", line) == Secrecy::certain; }))
        return true;
    }
    return false;
  }

  Reply download(const auto& call) {
    const auto file = std::make_shared<Fd>(resources_.file(call.parts[0], call.parts[1]));
    if (call.caller.read_only && (is_key_store(call.parts[1]) || holds_secret(*file)))
      throw Refusal(403, "{} holds a secret, which a read-only token may not see", call.parts[1]);
    return Reply{.type = "application/octet-stream", .file = file};
  }

  std::vector<Route> resource_routes() {
    const std::string one = api + "/resources/{name}";
    return {
        {"GET", api + "/resources", "List resources" + paging,
         [this](auto& call) { return Reply{.body = list_page(database_, "resources", {"name"}, call.query)}; }},
        {"POST", api + "/resources", "Create a resource",
         [this](auto& call) { return json(resources_.create(Fields(call.json())), 201); }, token, "Resource"},
        {"GET", one, "Describe a resource ?includeFiles",
         [this](auto& call) {
           return json(resources_.describe(call.parts[0], parameter(call.query, "includeFiles") != "false"));
         }},
        {"DELETE", one, "Delete a resource that no job uses",
         [this](auto& call) {
           resources_.remove(call.parts[0]);
           return nothing();
         }},
        {"PUT", one, "Upload a zip or tar archive, and extract it",
         [this](auto& call) { return upload(call, [&](auto& file) { resources_.put_archive(call.parts[0], file); }); },
         token, "file"},
        {"PUT", one + "/{path}", "Upload a file",
         [this](auto& call) {
           return upload(call, [&](auto& file) { resources_.put_files(call.parts[0], {{call.parts[1], file}}); });
         },
         token, "file"},
        {"GET", one + "/{path}", "Download a file", [this](auto& call) { return download(call); }},
        {"DELETE", one + "/{path}", "Delete a file",
         [this](auto& call) {
           resources_.remove_file(call.parts[0], call.parts[1]);
           return nothing();
         }},
        {"GET", api + "/resource-events/{name}", "List a resource's events",
         [this](auto& call) { return json(resources_.events(call.parts[0])); }},
        {"GET", api + "/resource-logs/{name}", "Read a python-env's build log ?offset",
         [this](auto& call) { return log(builds_.log_of(call.parts[0]), call); }},
    };
  }

  std::vector<Route> job_routes() {
    const std::string one = api + "/jobs/{name}";
    const auto no_schedule = [](auto&) { return json(Json::object()); };
    return {
        {"GET", api + "/jobs", "List jobs" + paging,
         [this](auto& call) {
           Json page = Json::parse(list_page(database_, "jobs", {"name"}, call.query));
           for (Json& job : page["jobs"]) job = job_as_shown(job);
           return json(page);
         }},
        {"POST", api + "/jobs", "Create a job",
         [this](auto& call) { return json(job_as_shown(jobs_.create(call.json())), 201); }, token, "Job"},
        {"GET", one, "Describe a job",
         [this](auto& call) { return json(job_as_shown(jobs_.describe(call.parts[0]))); }},
        {"PATCH", one, "Change a job",
         [this](auto& call) { return json(job_as_shown(jobs_.update(call.parts[0], call.json()))); }, token, "Job"},
        {"DELETE", one, "Delete a job; its runs stay",
         [this](auto& call) {
           jobs_.remove(call.parts[0]);
           return nothing();
         }},
        {"POST", one + "/run", "Start a run",
         [this](auto& call) { return json(runs_.start(call.parts[0], call.json(), call.caller.user), 201); }, token,
         "RunRequest"},
        // No job has a schedule, so every job is as paused as it can be.
        {"POST", one + "/schedule/pause", "", no_schedule},
        {"POST", api + "/jobs/schedule/pause-all", "", no_schedule},
    };
  }

  std::vector<Route> run_routes() {
    const std::string one = api + "/job-runs/{id}";
    return {
        {"GET", api + "/job-runs", "List runs" + paging,
         [this](auto& call) {
           return runs_for(call, list_page(database_, "runs", {"id", "job", "status"}, call.query));
         }},
        {"GET", one, "Describe a run", [this](auto& call) { return runs_for(call, runs_.describe(call.parts[0])); }},
        {"POST", one + "/kill", "Stop a run",
         [this](auto& call) {
           runs_.kill(call.parts[0]);
           return json(Json::object());
         }},
        {"POST", one + "/rerun", "Start a run again, exactly as it was",
         [this](auto& call) { return json(runs_.repeat(call.parts[0], call.caller.user), 201); }},
        {"GET", one + "/logs", "Read a log ?type&offset",
         [this](auto& call) {
           return log(runs_.log_of(call.parts[0], parameter(call.query, "type", "driver/stdout")), call);
         }},
        {"GET", one + "/log-types", "List a run's logs",
         [this](auto& call) {
           Json types = Json::array();
           for (const auto* type : {"driver/stdout", "driver/stderr", "submitter/stderr"})
             types.push_back({{"type", type}, {"available", fs::exists(runs_.log_of(call.parts[0], type))}});
           return json(types);
         }},
    };
  }

  std::vector<Route> service_routes() {
    const auto fixed = [](std::string_view text, const char* type) {
      return [=](auto&) { return Reply{200, std::string(text), type}; };
    };
    return {
        {"GET", api + "/info", "Name the server",
         [](auto&) { return json({{"appName", "envship"}, {"appId", "envship"}, {"version", ENVSHIP_VERSION}}); }},
        {"GET", api + "/user", "Say whose token this is",
         [](auto& call) {
           return json(
               {{"name", call.caller.user}, {"admin", call.caller.is_admin}, {"readOnly", call.caller.read_only}});
         }},
        {"GET", api + "/tokens", "List tokens", [this](auto&) { return json(tokens_.list()); }, admin},
        {"POST", api + "/tokens", "Make a token",
         [this](auto& call) { return json(tokens_.create(Fields(call.json())), 201); }, admin, "Token"},
        {"DELETE", api + "/tokens/{id}", "Revoke a token",
         [this](auto& call) {
           tokens_.revoke(call.parts[0]);
           return nothing();
         },
         admin},
        // `expires_in` is an absolute time in milliseconds.
        {"GET", "/gateway/authtkn/knoxtoken/api/v1/token",
         "Log in as Cloudera's clients do, with a token as the password",
         [](auto& call) {
           return json({{"access_token", call.caller.token},
                        {"token_type", "Bearer"},
                        {"expires_in", (std::time(nullptr) + 86400) * 1000}});
         }},
        {"GET", "/healthz", "Say whether the server works",
         [this](auto&) {
           database_.run("SELECT 1 FROM jobs LIMIT 1");
           return json({{"status", "ok"}});
         },
         anyone},
        {"GET", "/metrics", "Prometheus metrics",
         [this](auto&) { return Reply{200, metrics(), "text/plain; version=0.0.4"}; }},
        {"GET", "/", "", fixed(page, "text/html; charset=utf-8"), anyone},
        {"GET", "/app.js", "", fixed(script, "text/javascript; charset=utf-8"), anyone},
        {"GET", "/style.css", "", fixed(style, "text/css; charset=utf-8"), anyone},
    };
  }

  std::string metrics() {
    std::string text = "# HELP envship_runs Runs by status.\n# TYPE envship_runs gauge\n";
    for (const auto* status : {"starting", "running", "succeeded", "failed", "killed", "unknown"}) {
      text += std::format("envship_runs{{status=\"{}\"}} {}\n", status,
                          database_.run("SELECT count(*) FROM runs WHERE status = ?", {status})[0][0]);
    }
    text += "# HELP envship_resources Resources by type and status.\n# TYPE envship_resources gauge\n";
    for (const Strings& row :
         database_.run("SELECT document ->> 'type', document ->> 'status', count(*) FROM resources GROUP BY 1, 2")) {
      text += std::format("envship_resources{{type=\"{}\",status=\"{}\"}} {}\n", row[0], row[1], row[2]);
    }
    return text + std::format("# HELP envship_jobs Jobs.\n# TYPE envship_jobs gauge\nenvship_jobs {}\n",
                              database_.run("SELECT count(*) FROM jobs")[0][0]);
  }

  Database database_;
  Tokens tokens_;
  Resources resources_;
  Jobs jobs_;
  Builds builds_;
  Runs runs_;
};

/// The database marks a data folder. Without it, files under the server's names are someone else's.
void require_own_folder(const fs::path& data) {
  if (fs::exists(data / "envship.db")) return;
  for (const auto* name : {"builds", "runs", "blobs", "environments"}) {
    if (!list_folder(data / name).empty())
      throw Error("{} is not a server's data folder, and {} in it is not empty", data, name)
          .hint("name a new folder with --data");
  }
}

}  // namespace

void serve(const Site& site, const Listener& listener, const Limits& limits,
           const std::function<void(const std::string&)>& listening) {
  require_own_folder(site.data);
  make_folders(site.data.parent_path());
  make_folders(site.data, 0700);
  for (const auto* folder : {"builds", "runs"}) make_folders(site.data / folder, 0700);
  const Fd only_server(site.data / "lock", O_RDWR | O_CREAT, 0600);
  if (!only_server.lock(LOCK_EX | LOCK_NB))
    throw Error("another server is using {}", site.data).hint("stop it, or choose another --data");
  std::ignore = Fd(site.data / "envship.db", O_RDWR | O_CREAT, 0600);  // SQLite would let others read it.
  Server server(site, limits);
  serve_http(listener, server.routes(), server.tokens(), limits, listening);
}

}  // namespace envship::server
