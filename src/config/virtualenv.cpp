#include "config/virtualenv.hpp"

#include "document/documents.hpp"

namespace envship::config {
namespace {

/// Hortonworks' code splits on colons, and its documentation on commas. A comma before a sign is part of a version.
Strings listed_packages(const std::string& list) {
  Strings packages;
  for (const auto& part : split(list, ",:")) {
    if (starts_with_any(part, {"<", ">", "=", "!"}) && !packages.empty()) {
      packages.back() += "," + part;
    } else {
      packages.push_back(part);
    }
  }
  return packages;
}

/// What `conda create --file` takes: a spec on each line. Nothing in it tells it from a file of pip's.
bool is_plain_conda_list(const fs::path& file) {
  return file.extension() != ".yml" && !read_text(file).contains("@EXPLICIT");
}

void add_conda_list(Packages& packages, const fs::path& file) {
  for (const auto& line : split(read_text(file), "\n")) {
    if (line.starts_with("python=")) packages.python = Version(trim(cut(line, "=").second, "=")).series().str();
    if (!starts_with_any(line, {"#", "python="})) packages.conda.push_back(line);
  }
}

}  // namespace

Config with_virtualenv_settings(Config config, const Lookups& lookups) {
  const auto setting = [&](const std::string& name) {
    return config.submission.get("spark.pyspark.virtualenv." + name);
  };
  if (lower(setting("enabled")) != "true") return config;
  if (!one_of(setting("type"), {"", "native", "conda"}))
    throw Error("spark.pyspark.virtualenv.type is `{}`", setting("type")).hint("use native or conda");
  const bool is_conda = setting("type") == "conda";
  const std::string named = setting("requirements");
  const fs::path file = named.contains("://") ? lookups.download(config, named) : fs::path(named);

  Packages& packages = config.packages;
  if (is_conda && !file.empty() && is_plain_conda_list(file)) {
    add_conda_list(packages, file);
  } else if (packages.env.empty()) {
    packages.env = file;
  }
  (is_conda ? packages.conda : packages.wheels).append_range(listed_packages(setting("packages")));
  if (packages.python.empty()) packages.python = setting("python_version");
  packages.with_envship = true;
  config.submission.set("spark.pyspark.virtualenv.enabled", "false");  // Or a vendor's Spark would build one as well.
  return config;
}

}  // namespace envship::config
