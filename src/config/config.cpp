#include "config/config.hpp"

#include "config/release_flags.hpp"
#include "config/virtualenv.hpp"
#include "environment/environment.hpp"
#include "spark/compatibility.hpp"

namespace envship::config {
namespace {

constexpr std::string_view embedded_spark = "4.1.2";
/// What most clusters run, for when nothing says.
constexpr Version usual_remote_spark{3, 5};

Packages packages_in(const Flags& flags) {
  Packages packages{.env = flags.env,
                    .conda_name = flags.conda_name,
                    .python = flags.python,
                    .user_site = flags.user_site,
                    .extras = flags.extras,
                    .groups = flags.groups,
                    .upgrade = flags.upgrade,
                    .locked = flags.locked,
                    .slim = flags.slim};
  if (flags.locked && flags.upgrade)
    throw Error("--locked keeps the versions that --upgrade changes").hint("give one of them");
  for (const auto& package : flags.with) packages.add(package);
  for (const auto& name : flags.without) packages.without.push_back(normal_name(name));
  return packages;
}

std::optional<fs::path> script_named(const std::string& job, const Surroundings& here) {
  if (job.empty() || job.contains(":/")) return std::nullopt;
  const fs::path script = full_path(here.working_folder / job);
  if (!fs::is_regular_file(script))
    throw Error("the job {} does not exist", job).hint("give the path of a Python file");
  if (script.extension() != ".py")
    throw Error("the job {} is not a .py file", job).hint("Spark runs Python only from a name that ends in .py");
  return script;
}

Code code_in(const Flags& flags, const Flags& typed, const Implied& implied, std::optional<fs::path> script) {
  const std::array entries{!flags.submission.job.empty(), !flags.module.empty(), !flags.console_script.empty()};
  if (std::ranges::count(entries, true) > 1)
    throw Error("the job is named twice").hint("give a file, -m MODULE or --entry-point NAME, and only one of them");
  Code code{.script = std::move(script),
            .module = flags.module,
            .console_script = flags.console_script,
            .include = flags.include,
            .bring_back = flags.bring_back,
            .exclude = flags.exclude,
            .mount = flags.mount,
            .notebook_folder = flags.notebook_folder,
            .imported = flags.imported,
            .turn = flags.turn};
  if (implied.is_interactive) code.ships = Code::Ships::project_if_none;
  // A profile's `include` is meant for its jobs, and not for a command that publishes only an environment.
  const bool names_files = !typed.include.empty() || !flags.mount.empty() || flags.replace_project;
  if (code.script || !code.module.empty() || !code.console_script.empty() || names_files)
    code.ships = Code::Ships::project;
  return code;
}

Target target_of(const Flags& flags, const Implied& implied) {
  if (!flags.target.empty()) return parse_target(flags.target);
  const bool doctor_has_seen_it = !flags.profile.empty() && has_saved_target(flags.profile);
  return parse_target(implied.target.empty() && doctor_has_seen_it ? flags.profile : implied.target);
}

std::string master_of(const spark::Submission& submission, const Environ& variables) {
  const std::string remote = submission.get("spark.remote");
  return !remote.empty() ? remote : submission.get("spark.master", variables.get("MASTER").value_or("local[*]"));
}

/// spark-submit falls back on these, so a plan that ignored them would be for another cluster.
void take_sparks_variables(spark::Submission& submission, const Environ& variables) {
  const auto fall_back = [&](const char* key, const char* name) {
    if (const auto value = variables.get(name); value && submission.get(key).empty()) submission.set(key, *value);
  };
  if (submission.get("spark.master").empty()) fall_back("spark.remote", "SPARK_REMOTE");
  fall_back("spark.submit.deployMode", "DEPLOY_MODE");
  fall_back("spark.api.mode", "SPARK_API_MODE");
}

/// This machine's defaults and variables count only where its own spark-submit is to run.
spark::Submission completed(spark::Submission submission, const Cluster& cluster, const Environ& variables) {
  if (cluster.submitted_elsewhere) {
    submission.load_defaults("");
    return submission;
  }
  submission.load_defaults(cluster.local_spark ? cluster.local_spark->conf_folder(variables)
                                               : fs::path(variables.get("SPARK_CONF_DIR").value_or("")));
  take_sparks_variables(submission, variables);
  return submission;
}

/// Only the Apache project's own images are known to carry Spark's version as their tag.
Version spark_in_image(const Config& config) {
  const std::string image = config.submission.get("spark.kubernetes.container.image", config.transport.image_base);
  const auto [name, tag] = cut(fs::path(image).filename().native(), ":");
  const Version version(trim(tag, "v"));
  return one_of(name, {"spark", "spark-py"}) && version >= Version(2, 4) && version < Version(9, 0) ? version
                                                                                                    : Version();
}

Version named_spark(const std::string& text) {
  const Version named(text);
  if (text.empty() || (!named.empty() && named[0] <= 9)) return named;
  throw Error("`{}` is not a Spark version", text).hint("write it as 3.5 or 3.5.5");
}

void settle_spark_version(Config& config, const Flags& flags, const MasterFacts& facts) {
  Cluster& cluster = config.cluster;
  const Version& of_target = config.target.spark;
  cluster.spark = named_spark(flags.spark_version);
  cluster.spark_was_named = !cluster.spark.empty() || !of_target.empty();
  if (!cluster.spark.empty()) return;
  // Where this machine's Spark submits, its jars and pyspark go to the nodes, so it is the cluster's Spark too.
  const bool has_own_spark = cluster.submitted_elsewhere || (facts.runs_image && cluster.deploy_mode == "cluster");
  if (cluster.local_spark && !has_own_spark && (!facts.lacks_spark_4 || of_target.empty())) {
    cluster.spark = cluster.local_spark->version;
  } else {
    cluster.spark = of_target.empty() ? spark_in_image(config) : of_target;
  }
  if (!cluster.spark.empty()) return;
  const bool is_remote = has_own_spark || facts.lacks_spark_4;
  const Version likely = is_remote ? usual_remote_spark : Version(embedded_spark);
  const bool release_decides = config.release && !facts.lacks_spark_4;
  cluster.spark = release_decides ? config.release->record.spark : spark::version_for_pin(cluster.pyspark_pin, likely);
  cluster.spark_is_assumed = is_remote;
}

Transport transport_in(const Flags& flags) {
  return {.store = flags.store,
          .store_url = flags.store_url,
          .node_cache = flags.node_cache,
          .node_cache_volume = flags.node_cache_volume,
          .image_base = flags.image_base,
          .image_repository = flags.image_repository};
}

/// The release's environment and project take the place of whatever the profile says of them.
Config with_release(Config config, const Flags& flags, const MasterFacts& facts, const Lookups& lookups) {
  if (lower(config.submission.get("spark.pyspark.virtualenv.enabled")) == "true")
    throw Error("spark.pyspark.virtualenv.enabled is for a build, and a release runs as it was published")
        .hint("set it to false");
  settle_spark_version(config, flags, facts);  // Some stores are read through Spark.
  config.release = lookups.find_release(config, flags.release);
  if (!config.transport.store.empty() && !flags.release.contains('/')) config.transport.store = config.release->store;
  config.packages = {.env = config.release->uri};
  config.code = {};
  config.cluster.pyspark_pin = config.release->record.pyspark_pin;
  settle_spark_version(config, flags, facts);
  // A driver on this machine runs in a copy of the release's project.
  config.submission.anchor_paths_in(config.here.working_folder);
  return config;
}

}  // namespace

void Packages::add(const std::string& package) {
  const auto [kind, name] = cut(package, ":");
  if (kind == "conda" && !name.empty()) return conda.push_back(name);
  if (kind == "hf" && !name.empty()) return models.push_back(name);
  wheels.push_back(package);
}

std::string Config::job_name() const {
  if (!code.module.empty() || !code.console_script.empty()) return code.module + code.console_script;
  const fs::path file = release ? release->record.name : submission.job;
  return file.extension() == ".py" ? file.stem() : file.filename();
}

bundle::JobSecrets Config::secrets() const {
  bundle::JobSecrets values;
  for (const std::string& name : secret_names) {
    // Neither error repeats the word, which may be the value itself.
    if (name.empty() || matches_glob(name, "*[!A-Za-z0-9_]*"))
      throw Error("--secret takes the name of a variable, and not its value")
          .hint("export NAME, and pass --secret NAME");
    const auto value = here.variables.get(name);
    if (!value)
      throw Error("--secret names {}, which is not set", matches_glob(name, "*[a-z]*") ? "a variable" : name)
          .hint("export it, and pass its name with no $");
    values[name] = Secret(*value);
  }
  return values;
}

Config merge(const Flags& typed, const Implied& implied, const Surroundings& here, const Lookups& lookups) {
  if (!typed.release.empty()) refuse_changes_to_release(typed);
  const auto script = script_named(typed.submission.job, here);
  Flags flags = with_profile(typed, here);
  if (!implied.master.empty()) {
    flags.submission.set_unless_given("spark.master", implied.master);
    flags.submission.set_unless_given("spark.submit.deployMode", "cluster");
  }
  Config config{.here = here,
                .profile = flags.profile,
                .packages = packages_in(flags),
                .code = code_in(flags, typed, implied, script),
                .target = target_of(flags, implied),
                .transport = transport_in(flags),
                .secret_names = flags.secrets,
                .check = !flags.no_check,
                .dry_run = flags.dry_run,
                .detach = flags.detach,
                .with_secrets = flags.with_secrets};

  config.packages.tools = implied.tools;

  Cluster& cluster = config.cluster;
  cluster = {.submitted_elsewhere = implied.submitted_elsewhere || !implied.master.empty() ||
                                    lookups.facts_of(master_of(flags.submission, here.variables)).is_gateway,
             .behind_livy = flags.manager,
             .own_way_for_secrets = implied.own_way_for_secrets,
             .local_spark = lookups.find_spark()};
  config.submission = completed(flags.submission, cluster, here.variables);
  cluster.master = master_of(config.submission, here.variables);
  const MasterFacts facts = lookups.facts_of(cluster.master);
  const bool implies_cluster_mode = facts.is_gateway || cluster.master == "yarn-cluster";
  cluster.deploy_mode = config.submission.get("spark.submit.deployMode", implies_cluster_mode ? "cluster" : "client");
  if (!flags.release.empty()) return with_release(std::move(config), flags, facts, lookups);
  cluster.pyspark_pin = lookups.pyspark_pin(config);
  settle_spark_version(config, flags, facts);
  return with_virtualenv_settings(std::move(config), lookups);
}

}  // namespace envship::config
