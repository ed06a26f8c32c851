#include "spark/installation.hpp"

#include "base/hash.hpp"
#include "base/walk.hpp"
#include "cache/cache.hpp"

namespace envship::spark {
namespace {

/// Where the installation behind a spark-submit may be: above it, in the site-packages of the Python that pip
/// installed it into, or where a Hadoop distribution keeps it.
std::vector<fs::path> homes_behind(const fs::path& submit) {
  const fs::path prefix = fs::canonical(submit).parent_path().parent_path();
  std::vector<fs::path> homes{prefix};
  for (const fs::path& library : list_folder(prefix / "lib")) {
    if (library.filename().native().starts_with("python"))
      homes.append_range(std::array{library / "site-packages/pyspark", library / "dist-packages/pyspark"});
  }
  homes.append_range(std::array{prefix / "lib/spark", prefix / "lib/spark3"});
  return homes;
}

/// For a wrapper that gives nothing away. A version manager's shim may have no Spark behind it at all.
std::optional<Installation> ask_wrapper(const fs::path& submit) {
  const std::string key =
      key_of("spark version", submit.native(), stamp_of(submit), variable("PYENV_VERSION").value_or(""));
  const auto known = cache::recall(key);
  const std::string banner = known ? known->get<std::string>() : run({.arguments = {submit, "--version"}}).err;
  const Version version(cut(banner, "   version ").second);
  if (version.empty()) return std::nullopt;
  cache::remember(key, banner);
  return Installation{
      .submit = submit, .version = version, .scala = Version(cut(banner, "Scala version ").second).series()};
}

}  // namespace

fs::path Installation::conf_folder(const Environ& variables) const {
  return variables.get("SPARK_CONF_DIR").value_or(home.empty() ? "/etc/spark/conf" : home / "conf");
}

Strings Installation::python_path() const {
  Strings zips;
  for (const fs::path& file : list_folder(home / "python/lib")) {
    if (file.extension() == ".zip") zips.push_back(file);
  }
  return zips;
}

Command Installation::command(std::string_view script, const Strings& arguments) const {
  Command command{.arguments = {submit.parent_path() / script}};
  command.arguments.append_range(arguments);
  for (const auto* name : {"PYSPARK_PYTHON", "PYSPARK_DRIVER_PYTHON", "PYSPARK_DRIVER_PYTHON_OPTS",
                           "PYSPARK_SUBMIT_ARGS", "PYSPARK_GATEWAY_PORT", "PYSPARK_GATEWAY_SECRET", "PYTHONHOME"}) {
    command.variables[name] = std::nullopt;
  }
  if (!home.empty()) command.variables["SPARK_HOME"] = home;
  if (!java_home.empty()) command.variables["JAVA_HOME"] = java_home;
  return command;
}

std::optional<Installation> installation_at(const fs::path& home) {
  for (const fs::path& jar : list_folder(home / "jars")) {
    const auto [scala, version] = cut(cut(jar.filename().native(), "spark-core_").second, "-");
    if (!version.empty())
      return Installation{
          .home = home, .submit = home / "bin/spark-submit", .version = Version(version), .scala = Version(scala)};
  }
  return std::nullopt;
}

std::optional<Installation> find_installation(const Environ& variables) {
  if (const auto home = variables.get("SPARK_HOME")) {
    if (auto installation = installation_at(full_path(*home))) return installation;
    throw Error("SPARK_HOME is {}, which has no jars/spark-core_*.jar", *home)
        .hint("correct it, or unset it and envship installs a Spark");
  }
  const auto submit = find_program("spark-submit");
  if (!submit) return std::nullopt;
  for (const fs::path& home : homes_behind(*submit)) {
    if (auto installation = installation_at(home)) return installation;
  }
  return ask_wrapper(*submit);
}

}  // namespace envship::spark
