#include "config/config.hpp"

#include "base/report.hpp"
#include "cache/cache.hpp"
#include "document/documents.hpp"
#include "resolve/micromamba.hpp"
#include "resolve/uv.hpp"
#include "spark/compatibility.hpp"

namespace envship::steps {
namespace {

constexpr std::string_view default_embedded_spark = "4.1.2";
/// What most clusters run, for when nothing says.
constexpr Version default_remote_spark{3, 5};

fs::path install_java(const Version& spark) {
  const fs::path prefix = source::create_conda_prefix({.specs = {spark < Version(3, 3) ? "openjdk=8" : "openjdk=17"},
                                                       .target = {.arch = host_arch(), .glibc = host_glibc()}});
  return fs::exists(prefix / "lib/jvm/bin/java") ? prefix / "lib/jvm" : prefix;
}

}  // namespace

Context::Context(Options given, bool submitted_elsewhere)
    : options(std::move(given)), submitted_elsewhere_(submitted_elsewhere) {
  if (const auto script = job()) {
    if (!fs::is_regular_file(*script))
      throw Error("the job {} does not exist", options.submission.job).hint("give the path of a Python file");
    if (script->extension() != ".py")
      throw Error("the job {} is not a .py file", options.submission.job)
          .hint("Spark runs Python only from a name that ends in .py");
    options.submission.job = *script;
  }
  apply_profile(options);
  target = parse_target(options.target.empty() && !options.profile.empty() && has_saved_target(options.profile)
                            ? options.profile
                            : options.target);
  submitted_elsewhere_ = submitted_elsewhere_ || is_livy();
  found_spark = spark::find_installation();
  options.submission.load_defaults(
      submitted_elsewhere_
          ? ""
          : found_spark.transform(&spark::Installation::conf_folder).value_or(variable("SPARK_CONF_DIR").value_or("")));
  take_sparks_variables();
  choose_spark_version();
  adopt_virtualenv_settings();
}

/// spark-submit falls back on these, so a plan that ignored them would be for another cluster.
void Context::take_sparks_variables() {
  spark::Submission& submission = options.submission;
  const auto fall_back = [&](const char* key, const char* name) {
    if (const auto value = variable(name); value && submission.get(key).empty()) submission.set(key, *value);
  };
  if (submitted_elsewhere_) return;
  if (submission.get("spark.master").empty()) fall_back("spark.remote", "SPARK_REMOTE");
  fall_back("spark.submit.deployMode", "DEPLOY_MODE");
  fall_back("spark.api.mode", "SPARK_API_MODE");
}

void Context::choose_spark_version() {
  const bool remote = submitted_elsewhere_ || master().starts_with("mesos");
  spark_version = remote ? default_remote_spark : Version(default_embedded_spark);
  if (!target.spark.empty()) spark_version = target.spark;
  if (found_spark && (!remote || target.spark.empty())) spark_version = found_spark->version;
  if (!options.spark_version.empty()) spark_version = Version(options.spark_version);
  if (spark_version.empty() || spark_version[0] > 9)
    throw Error("`{}` is not a Spark version", options.spark_version).hint("write it as 3.5 or 3.5.5");
}

/// The run-time virtualenv of Hortonworks and EMR, where every node built its own environment.
void Context::adopt_virtualenv_settings() {
  const auto setting = [&](const char* name) {
    return options.submission.get(std::string("spark.pyspark.virtualenv.") + name);
  };
  if (lower(setting("enabled")) != "true") return;
  if (!one_of(setting("type"), {"", "native", "conda"}))
    throw Error("spark.pyspark.virtualenv.type is `{}`", setting("type")).hint("use native or conda");
  const std::string kind = setting("type") == "conda" ? "conda:" : "";
  fs::path requirements = setting("requirements");
  if (const std::string uri = requirements; uri.contains("://")) {
    requirements = cache::scratch().path() / requirements.filename();
    if (!store(uri.substr(0, uri.rfind('/') + 1)).get(requirements.filename(), requirements))
      throw Error("{} does not exist", uri).hint("correct spark.pyspark.virtualenv.requirements");
  }
  if (kind.empty() || requirements.empty() || read_text(requirements).contains("@EXPLICIT") ||
      requirements.extension() == ".yml") {
    if (options.env.empty()) options.env = requirements;
  } else {
    for (const auto& line : split(read_text(requirements), "\n")) {
      if (line.starts_with("python=")) options.python = Version(trim(cut(line, "=").second, "=")).series().str();
      if (!starts_with_any(line, {"#", "python="})) options.with.push_back(kind + line);
    }
  }
  // Hortonworks' code splits on colons, and its documentation on commas. A comma before a sign is part of a version.
  for (const auto& package : split(setting("packages"), ",:")) {
    if (starts_with_any(package, {"<", ">", "=", "!"}) && !options.with.empty()) {
      options.with.back() += "," + package;
    } else {
      options.with.push_back(kind + package);
    }
  }
  if (options.python.empty()) options.python = setting("python_version");
  options.submission.set("spark.pyspark.virtualenv.enabled", "false");  // Or a vendor's Spark would build one as well.
  ships_envship = true;
}

std::optional<fs::path> Context::job() const {
  if (options.submission.job.empty() || options.submission.job.contains(":/")) return std::nullopt;
  return full_path(options.submission.job);
}

std::string Context::master() const {
  const std::string remote = options.submission.get("spark.remote");
  return !remote.empty() ? remote : options.submission.get("spark.master", variable("MASTER").value_or("local[*]"));
}

spark::Cluster Context::cluster() const {
  const std::string mode =
      options.submission.get("spark.submit.deployMode", master() == "yarn-cluster" || is_livy() ? "cluster" : "client");
  if (!one_of(mode, {"client", "cluster"})) throw Error("unknown deploy mode `{}`", mode).hint("use client or cluster");
  if (!one_of(options.manager, {"", "yarn", "kubernetes"}))
    throw Error("unknown manager `{}`", options.manager).hint("use yarn or kubernetes");
  const auto behind_livy = options.manager == "kubernetes" ? spark::Manager::kubernetes : spark::Manager::yarn;
  return {is_livy() ? behind_livy : spark::manager_of(master()), mode == "cluster", spark_version,
          submitted_elsewhere_};
}

source::Request Context::request(bool for_cluster) const {
  const spark::Compatibility compatibility = spark::compatibility_of(spark_version);
  source::Request request{.python = options.python,
                          .with = options.with,
                          .extras = options.extras,
                          .groups = options.groups,
                          .target = target,
                          .upgrade = options.upgrade,
                          .for_cluster = for_cluster,
                          .job = job(),
                          .mount = options.mount,
                          .include = options.include};
  for (const auto& name : options.without) request.without.push_back(normal_name(name));
  request.cluster = {.preferred_python = target.python.empty() ? compatibility.preferred_python : target.python,
                     .oldest_python = compatibility.oldest_python,
                     .newest_python = compatibility.newest_python,
                     .arrow_packages = {"pandas", "pyarrow"},
                     .needs_setuptools_from = compatibility.needs_setuptools_from};
  // An artifact that is packed for no Spark in particular gets what its requirements say, and nothing else.
  if (for_cluster || !options.spark_version.empty() || !target.spark.empty())
    request.cluster.constraints = compatibility.constraints;
  if (for_cluster && master().starts_with("sc://"))
    request.with.append_range(
        split("pandas pyarrow grpcio grpcio-status googleapis-common-protos zstandard setuptools"));
  return request;
}

std::string Context::embedded_version() const {
  return spark_version.str() + (spark_version.str() == spark_version.series().str() ? ".*" : "");
}

std::optional<spark::Installation> Context::spark_at_hand() const {
  if (found_spark) return found_spark;
  return source::installed_pyspark(embedded_version()).and_then(spark::installation_at);
}

const spark::Installation& Context::spark() {
  if (spark_) return *spark_;
  spark_ = found_spark ? *found_spark : spark::installation_at(source::install_pyspark(embedded_version())).value();
  if (!found_spark ||
      (!variable("JAVA_HOME") && !find_program("java") && !fs::exists(spark_->conf_folder() / "spark-env.sh"))) {
    spark_->java_home = install_java(spark_->version);
  }
  return *spark_;
}

std::string Context::store_uri(const std::string& uri) {
  return options.dry_run ? store::likely_uri(uri) : store(uri).uri();
}

store::Store& Context::store(const std::string& uri) {
  const auto under_spark = [this](const fs::path& script) {
    spark::Submission helper;
    for (const auto& [key, value] : options.submission.properties(true)) {
      if (starts_with_any(key, {"spark.hadoop.", "spark.jars", "spark.kerberos.", "spark.driver.extra"}))
        helper.set(key, value);
    }
    const Strings& flags = options.submission.other_flags();
    for (const auto& [flag, value] : flags | std::views::pairwise) {
      if (one_of(flag, {"--keytab", "--principal", "--proxy-user"})) helper.add_flag(flag, value);
    }
    helper.set("spark.master", "local");
    helper.set("spark.submit.deployMode", "client");
    helper.set("spark.pyspark.driver.python",
               source::host_interpreter(spark::compatibility_of(spark().version).preferred_python));
    helper.hide_secrets(cache::scratch().fresh());
    Command command = spark().command("spark-submit", helper.flags());
    command.arguments.push_back(script);
    return command;
  };
  auto& opened = stores_[uri];
  if (!opened) opened = store::open_store(uri, {options.submission.properties(true), under_spark});
  return *opened;
}

}  // namespace envship::steps
