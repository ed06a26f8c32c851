#include "server/runs.hpp"
#include "spark/submission.hpp"

namespace envship::server {

Strings submit_arguments(const Json& snapshot, const Site& site, const fs::path& mount, const fs::path& settings_file) {
  const Json& spark = snapshot.at("spark");
  const Fields fields(spark);
  const auto located = [&](const std::string& path) {
    return path_in_mount(path).transform([&](const auto& inner) { return (mount / inner).native(); }).value_or(path);
  };
  spark::Properties settings = fields.table("conf");
  // The cluster is the server's to choose, and the interpreter envship's.
  std::erase_if(settings, [](const auto& setting) {
    return one_of(setting.first, {"spark.master", "spark.remote", "spark.submit.deployMode", "spark.pyspark.python"});
  });
  settings.emplace("spark.app.name", fields.text("name", snapshot.at("job")));
  for (const auto& [field, key] : {std::pair{"driverMemory", "spark.driver.memory"},
                                   {"driverCores", "spark.driver.cores"},
                                   {"executorMemory", "spark.executor.memory"},
                                   {"executorCores", "spark.executor.cores"},
                                   {"numExecutors", "spark.executor.instances"},
                                   {"logLevel", "spark.log.level"}}) {
    if (fields.has(field)) settings[key] = fields.text(field);
  }
  for (const auto& [key, field] : spark::file_lists) {
    if (field.empty()) continue;
    Strings paths = split(settings.contains(key) ? settings[key] : "", ",");
    paths.append_range(fields.texts(std::string(field)) | std::views::transform(located));
    if (!paths.empty()) settings[key] = join(paths, ",");
  }
  if (snapshot.contains("image")) settings["spark.kubernetes.container.image"] = snapshot["image"];
  write_file(settings_file, to_text(settings), 0600);

  Strings arguments{"--here", "--mount", mount, "--settings", settings_file, "--env"};
  if (snapshot.contains("environment")) {
    arguments.push_back(site.environments() / "envs" / (snapshot.value("environment", "") + ".json"));
    // It was checked when it was built, and a job has no way to overrule a check.
    arguments.emplace_back("--no-check");
  } else {
    arguments.emplace_back(snapshot.contains("image") ? "node-python" : "/dev/null");
  }
  if (fields.has("proxyUser")) arguments.push_back("--proxy-user=" + fields.text("proxyUser"));
  arguments.push_back(located(fields.text("file")));
  arguments.append_range(fields.texts("args"));
  return arguments;
}

}  // namespace envship::server
