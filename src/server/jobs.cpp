#include "server/jobs.hpp"

#include "base/secrets.hpp"
#include "document/documents.hpp"
#include "document/redaction.hpp"
#include "spark/submission.hpp"

namespace envship::server {
namespace {

Strings file_list_fields() {
  Strings fields;
  for (const spark::FileList& list : spark::file_lists) {
    if (!list.field.empty()) fields.emplace_back(list.field);
  }
  return fields;
}

void require_file_name(const Fields& fields, const std::string& key, const std::string& path) {
  const auto inner = path_in_mount(path);
  if (starts_with_any(lower(path), {"file:", "-"}) || path.contains(',') || (inner && !is_resource_path(*inner)))
    throw fields.wrong(key, "a path under /app/mount, or a URI");
}

Json spark_settings(const Fields& fields) {
  Json spark{{"file", fields.text("file")}, {"args", fields.texts("args")}, {"conf", fields.table("conf")}};
  require_file_name(fields, "file", fields.text("file"));
  if (!fields.text("file").ends_with(".py")) throw fields.wrong("file", "a .py file");
  for (const auto* key : {"name", "driverMemory", "executorMemory", "logLevel", "proxyUser", "pythonEnvResourceName"}) {
    if (!fields.text(key).empty()) spark[key] = fields.text(key);
  }
  for (const auto* key : {"driverCores", "executorCores", "numExecutors"}) {
    if (fields.has(key) && fields.number(key) > 0) spark[key] = fields.number(key);
  }
  for (const auto& key : file_list_fields()) {
    for (const auto& path : fields.texts(key)) require_file_name(fields, key, path);
    spark[key] = fields.texts(key);
  }
  return spark;
}

/// Fills {{{name}}}, in one pass, so that a value is never read as a template.
void fill(Json& value, const std::map<std::string, std::string>& variables) {
  if (value.is_structured()) {
    for (Json& inner : value) fill(inner, variables);
  }
  if (!value.is_string()) return;
  std::string filled;
  std::string rest = value;
  while (cut(rest, "{{{").second.contains("}}}")) {
    const auto [name, after] = cut(cut(rest, "{{{").second, "}}}");
    const auto found = variables.find(std::string(trim(name)));
    if (found == variables.end()) throw Refusal(400, "variables: the job uses {}, which has no value", name);
    filled += cut(rest, "{{{").first + found->second;
    rest = after;
  }
  value = filled + rest;
}

/// Whoever changes a job sends back what they were shown, which is no wish to change its secrets.
void restore_hidden(Json& changed, const Json& stored, const Json& shown) {
  if (changed == shown) {
    changed = stored;
  } else if (changed.is_object() && stored.is_object()) {
    for (const auto& [key, value] : changed.items()) {
      if (stored.contains(key)) restore_hidden(value, stored[key], shown[key]);
    }
  } else if (changed.is_array() && stored.is_array()) {
    // An argument is the same one only if the flag before it is too.
    for (std::size_t i = std::min(changed.size(), stored.size()); i-- > 0;) {
      if (i == 0 || changed[i - 1] == shown[i - 1]) restore_hidden(changed[i], stored[i], shown[i]);
    }
  }
}

}  // namespace

Json job_as_shown(const Json& job) {
  Json shown = without_secrets(job);
  const auto uses = [](const Json& document, const std::string& name) {
    const std::string text = replace_all(to_text(at_path(document, "/spark")), " ", "");
    return text.size() - replace_all(text, "{{{" + name + "}}}", "").size();
  };
  // A variable that fills a secret setting is that secret.
  for (const auto& [name, value] : shown["defaultVariables"].items()) {
    if (uses(shown, name) < uses(job, name)) value = hidden_text;
  }
  return shown;
}

std::optional<std::string> path_in_mount(const std::string& path) {
  if (path.contains("://")) return std::nullopt;
  if (path.starts_with("/app/mount/")) return path.substr(11);
  return path.starts_with("./") ? path.substr(2) : path;
}

Json Jobs::resource(const std::string& name, std::string_view type, std::string_view field) const {
  const auto found = database_.document("SELECT document FROM resources WHERE name = ?", {name});
  if (!found || found->value("type", "") != type)
    throw Refusal(400, "{}: there is no {} resource {}", field, type, name);
  if (found->at("status") != "ready")
    throw Refusal(400, "{}: the resource {} is {}, not ready", field, name, found->value("status", ""));
  return *found;
}

Json Jobs::checked(const Json& definition) const {
  const Fields fields(definition);
  if (fields.text("type", "spark") != "spark") throw fields.wrong("type", "spark");
  if (to_text(definition).contains(hidden_text))
    throw Refusal(400, "the job has {} in place of a secret; give its value", hidden_text);
  if (fields.object("schedule").truth("enabled"))
    throw fields.wrong("schedule.enabled", "false: this server has no scheduler, so start runs from yours");
  Json job{{"name", fields.name("name")},
           {"type", "spark"},
           {"spark", spark_settings(fields.object("spark"))},
           {"mounts", Json::array()},
           {"defaultVariables", fields.table("defaultVariables")},
           {"schedule", {{"enabled", false}}},
           {"created", timestamp()},
           {"modified", timestamp()}};
  for (const Fields& mount : fields.objects("mounts")) {
    const std::string prefix(trim(mount.text("dirPrefix"), "/"));
    if (!prefix.empty() && !is_resource_path(prefix)) throw mount.wrong("dirPrefix", "a folder under /app/mount");
    job["mounts"].push_back({{"resourceName", resource(mount.name("resourceName"), "files", "mounts")["name"]},
                             {"dirPrefix", prefix.empty() ? "" : prefix + "/"}});
  }
  if (const std::string name = job["spark"].value("pythonEnvResourceName", ""); !name.empty())
    std::ignore = resource(name, "python-env", "spark.pythonEnvResourceName");
  if (const std::string name = fields.text("runtimeImageResourceName"); !name.empty()) {
    job["runtimeImageResourceName"] = resource(name, "custom-runtime-image", "runtimeImageResourceName")["name"];
  }
  return job;
}

void Jobs::save(const Json& job) {
  database_.run("DELETE FROM jobs WHERE name = ?", {job["name"]});
  database_.run("INSERT INTO jobs VALUES (?, ?)", {job["name"], job});
  Strings used{job["spark"].value("pythonEnvResourceName", ""), job.value("runtimeImageResourceName", "")};
  for (const Json& mount : job["mounts"]) used.push_back(mount["resourceName"]);
  for (const auto& name : used) database_.run("INSERT INTO uses VALUES (?, ?)", {job["name"], name});
}

Json Jobs::create(const Json& definition) {
  Json job;
  database_.transaction([&] {
    job = checked(definition);
    if (database_.document("SELECT 1 FROM jobs WHERE name = ?", {job["name"]}))
      throw Refusal(409, "the job {} already exists", job.value("name", ""));
    save(job);
  });
  return job;
}

Json Jobs::update(const std::string& name, const Json& changes) {
  Json job;
  database_.transaction([&] {
    const Json before = describe(name);
    if (Fields(changes).text("name", name) != name) throw Refusal(400, "name: a job cannot be renamed");
    job = before;
    job.merge_patch(changes);
    restore_hidden(job, before, job_as_shown(before));
    job = checked(job);
    job["created"] = before["created"];
    save(job);
  });
  return job;
}

Json Jobs::describe(const std::string& name) const {
  if (auto job = database_.document("SELECT document FROM jobs WHERE name = ?", {name})) return *job;
  throw Refusal(404, "there is no job {}", name);
}

void Jobs::remove(const std::string& name) {
  if (database_.run("DELETE FROM jobs WHERE name = ? RETURNING name", {name}).empty())
    throw Refusal(404, "there is no job {}", name);
}

Json Jobs::snapshot(const std::string& name, const Fields& request, const Json& overrides) const {
  Json job = describe(name);
  std::ignore = request.object("overrides").object("spark");  // Refuses anything but an object.
  if (overrides.is_object()) job["spark"].merge_patch(overrides);
  job = checked(job);
  auto variables = request.table("variables");
  variables.merge(job["defaultVariables"].get<std::map<std::string, std::string>>());
  Json& spark = job["spark"];
  for (const auto* key : {"name", "args", "conf"}) {
    if (spark.contains(key)) fill(spark[key], variables);
  }

  Json snapshot{{"job", name}, {"mounts", job["mounts"]}, {"variables", variables}, {"files", Json::object()}};
  for (Json& mount : snapshot["mounts"]) {
    mount["signature"] = resources_.describe(mount["resourceName"], false)["signature"];
    for (const auto& [path, blob] : resources_.blobs_of(mount["resourceName"]))
      snapshot["files"][mount.value("dirPrefix", "") + path] = blob;
  }
  Strings named{spark["file"]};
  for (const auto& key : file_list_fields()) named.append_range(spark[key].get<Strings>());
  for (const auto& path : named) {
    if (const auto inner = path_in_mount(path); inner && !snapshot["files"].contains(*inner))
      throw Refusal(400, "the job names {}, which none of its mounts has", path);
  }
  if (spark.contains("pythonEnvResourceName"))
    snapshot["environment"] = resources_.describe(spark["pythonEnvResourceName"], false)["environmentId"];
  if (job.contains("runtimeImageResourceName"))
    snapshot["image"] =
        at_path(resources_.describe(job["runtimeImageResourceName"], false), "/customRuntimeImage/image");
  snapshot["spark"] = spark;
  return snapshot;
}

}  // namespace envship::server
