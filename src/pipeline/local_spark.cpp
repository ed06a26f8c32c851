#include "pipeline/local_spark.hpp"

#include "resolve/micromamba.hpp"
#include "resolve/uv_tools.hpp"
#include "spark/compatibility.hpp"

namespace envship::pipeline {
namespace {

fs::path install_java(const Version& spark) {
  const fs::path prefix =
      resolve::create_conda_prefix({.specs = {std::format("openjdk={}", spark::compatibility_of(spark).javas.front())},
                                    .platform = Platform::host()});
  return fs::exists(prefix / "lib/jvm/bin/java") ? prefix / "lib/jvm" : prefix;
}

/// JAVA_HOME, if that is a release that this Spark runs on.
std::optional<fs::path> suitable_java(const Version& spark, const Environ& variables) {
  const auto home = variables.get("JAVA_HOME");
  if (!home || !fs::exists(fs::path(*home) / "bin/java")) return std::nullopt;
  const Version java(cut(try_read_file(fs::path(*home) / "release").value_or(""), "JAVA_VERSION=\"").second);
  const int release = java[0] == 1 ? java[1] : java[0];  // Java 8 calls itself 1.8.
  return std::ranges::contains(spark::compatibility_of(spark).javas, release) ? home : std::nullopt;
}

/// As pip takes it: "3.5" stands for the newest of its series.
std::string pyspark_version(const Version& spark) {
  return spark.str() + (spark.str() == spark.series().str() ? ".*" : "");
}

bool finds_java(const spark::Installation& spark, const Environ& variables) {
  return variables.get("JAVA_HOME") || find_program("java") ||
         fs::exists(spark.conf_folder(variables) / "spark-env.sh");
}

}  // namespace

std::optional<spark::Installation> spark_at_hand(const config::Config& config) {
  if (config.cluster.local_spark) return config.cluster.local_spark;
  return resolve::installed_pyspark(pyspark_version(config.cluster.spark)).and_then(spark::installation_at);
}

spark::Installation spark_to_run(const config::Config& config) {
  const auto& own = config.cluster.local_spark;
  if (own && finds_java(*own, config.here.variables)) return *own;
  spark::Installation spark =
      own ? *own : spark::installation_at(resolve::install_pyspark(pyspark_version(config.cluster.spark))).value();
  const auto java = suitable_java(spark.version, config.here.variables);
  spark.java_home = java ? *java : install_java(spark.version);
  return spark;
}

}  // namespace envship::pipeline
