#include "server/builds.hpp"

#include "document/documents.hpp"

namespace envship::server {

fs::path Builds::log_of(const std::string& resource) const {
  return site_.data / "builds" / (resources_.describe(resource, false).value("name", "") + ".log");
}

Json Builds::build(const Json& resource, const fs::path& description) const {
  const fs::path result = resources_.uploads().fresh();
  Strings arguments{"--store", site_.environments(), "--env", description, "--result", result};
  const std::string python = at_path(resource, "/pythonEnv/pythonVersion");
  if (python != "python3") arguments.push_back("--python=" + replace_all(python, "python", "").substr(0, 8));
  // Each run checks its own job against the environment.
  arguments.emplace_back("--no-check");
  Command publish = site_.envship("publish", arguments);
  publish.folder = description.parent_path();
  if (const std::string mirror = at_path(resource, "/pythonEnv/pyPiMirror"); !mirror.empty())
    publish.variables["UV_DEFAULT_INDEX"] = mirror;
  const Fd log = Fd::create(log_of(resource["name"]), 0600);
  std::ignore = run(publish, [&](std::string_view bytes) { log.write(bytes); });
  const Json outcome = Json::parse(try_read_file(result).value_or(R"({"error": "the build was killed"})"));
  remove_tree(result);
  return outcome;
}

bool Builds::build_next() {
  const auto next = database_.document(
      "SELECT document FROM resources WHERE document ->> 'wantsBuild' ORDER BY document ->> 'modified' LIMIT 1");
  if (!next) return false;
  const std::string name = next->at("name");
  // The same folder each time, so that a change to the requirements keeps the other versions.
  const fs::path folder = site_.data / "builds" / (name + ".files");
  Json resource;
  std::string description;
  remove_tree(folder);
  database_.transaction([&] {
    resources_.update(name, {{"status", "building"}}, "building");
    resource = resources_.describe(name, false);
    const auto files = resources_.blobs_of(name);
    description = description_among(files).value_or("requirements.txt");
    if (description == "requirements.txt" && files.contains("pylock.toml")) description = ".";  // Both count.
    resources_.copy_out(files, folder);
  });
  const Json outcome = build(resource, folder / description);
  remove_tree(folder);
  database_.transaction([&] {
    if (resources_.describe(name, false)["status"] != "building") return;  // Another upload came meanwhile.
    if (outcome.contains("error"))
      return resources_.update(name, {{"status", "failed"}, {"wantsBuild", false}},
                               "failed: " + outcome.value("error", ""));
    resources_.update(name,
                      {{"status", "ready"},
                       {"wantsBuild", false},
                       {"environmentId", outcome["id"]},
                       {"environmentBytes", outcome["size"]},
                       {"python", outcome["python"]},
                       {"packages", outcome["packages"]}},
                      "ready");
  });
  return true;
}

}  // namespace envship::server
