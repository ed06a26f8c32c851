#include "cluster/backend.hpp"

#include "base/report.hpp"
#include "bundle/project_layout.hpp"
#include "cluster/placement.hpp"
#include "spark/compatibility.hpp"
#include "store/layout.hpp"

namespace envship::cluster {
namespace {

/// Spark 2 speaks the Arrow format from before 0.15, which later versions of pyarrow write only when told to.
constexpr const char* old_arrow_format = "ARROW_PRE_0_15_IPC_FORMAT";

/// Has the command run in `folder`, and still find the settings that variables name by relative paths.
void move_to(const fs::path& folder, Command& command, const config::Surroundings& here) {
  command.folder = folder;
  for (const auto* name : {"SPARK_CONF_DIR", "HADOOP_CONF_DIR", "YARN_CONF_DIR"}) {
    if (const auto path = here.variables.get(name); path && fs::path(*path).is_relative())
      command.variables[name] = here.working_folder / *path;
  }
}

}  // namespace

Backend::Backend(const config::Config& config) : config_(config) {
  if (!one_of(config.cluster.deploy_mode, {"client", "cluster"}))
    throw Error("unknown deploy mode `{}`", config.cluster.deploy_mode).hint("use client or cluster");
  if (!one_of(config.cluster.behind_livy, {"", "yarn", "kubernetes"}))
    throw Error("unknown manager `{}`", config.cluster.behind_livy).hint("use yarn or kubernetes");
}

bool Backend::needs_everything_in_store() const { return config_.cluster.submitted_elsewhere || needs_boot_archive(); }

Route Backend::route() const {
  if (!config_.transport.image_base.empty()) return Route::image;
  if (needs_everything_in_store()) return Route::everything_in_store;
  return store().empty() ? Route::from_here : Route::layers_in_store;
}

std::string Backend::store() const {
  const std::string& env = config_.packages.env;
  if (!config_.transport.store.empty() || !env.contains("://")) return config_.transport.store;
  // That this machine can read a folder does not mean that the nodes can.
  const bool usable = !env.starts_with("file:") || needs_everything_in_store();
  return usable ? store::split_published_uri(env).first : "";
}

bool Backend::store_is_shared_folder() const {
  return store::likely_uri(store()).starts_with("file:") && config_.transport.store_url.empty();
}

bool Backend::is_installed_on_nodes() const {
  return route() == Route::image || (route() == Route::everything_in_store && store_is_shared_folder());
}

void Backend::refuse_unsuitable_transport() const {
  if (route() == Route::image && !runs_images())
    throw Error("--image-base is for Kubernetes").hint("use --master k8s://URL");
  if (route() == Route::image && config_.transport.image_repository.empty()) {
    throw Error("--image-base needs a place to push to")
        .hint("give --image-repository, or set image-repository in the profile");
  }
  if (route() != Route::from_here) std::ignore = store::likely_uri(store());  // It throws for a mistyped address.
  if (route() == Route::everything_in_store && store().empty()) {
    throw Error("this cluster cannot fetch files from your machine")
        .hint("name a place that both can reach with --store: hdfs://, s3://, or a shared folder");
  }
}

void Backend::refuse_what_cannot_work() const {
  const config::Cluster& cluster = config_.cluster;
  if (spark() < Version(2, 4))
    throw Error("Spark {} is too old", spark().str()).hint("envship works with Spark 2.4 and later");
  refuse_own_limits();
  if (cluster.submitted_elsewhere && !in_cluster_mode() && !is_installed_on_nodes()) {
    throw Error("a driver in client mode starts before Spark fetches any file")
        .hint("use --deploy-mode cluster, or a --store that is a folder on every machine");
  }
  const bool knows_scala = cluster.local_spark && !cluster.submitted_elsewhere;
  spark::require_scala(config_.submission, spark(), knows_scala ? cluster.local_spark->scala : Version());
  // The Connect server that this mode starts takes the workers' Python from a variable of the driver's JVM.
  if (lower(config_.submission.get("spark.api.mode")) == "connect" && !allows_connect_mode()) {
    throw Error("with spark.api.mode=connect, Spark would not run the shipped Python on the executors")
        .hint("use --conf spark.api.mode=classic, or --remote with a Spark Connect server");
  }
  if (cluster.submitted_elsewhere && std::ranges::contains(config_.submission.other_flags(), "--keytab"))
    report::warn("--keytab serves only to publish; the platform that submits the job needs its own");
  if (const std::string own_way =
          cluster.own_way_for_secrets.empty() ? own_way_for_secrets() : cluster.own_way_for_secrets;
      !config_.secret_names.empty() && !own_way.empty())
    throw Error("--secret cannot reach this job without others being able to read it").hint("{}", own_way);
  std::ignore = config_.secrets();
  refuse_unsuitable_transport();
  // The target's glibc is only an upper bound. What the environment needs is known once it is built.
  require_driver_can_run({.arch = config_.target.platform.arch});
}

void Backend::require_driver_can_run(const Platform& platform) const {
  const Platform& host = Platform::host();
  if (!driver_is_here() || host.can_run(platform)) return;
  throw Error("the driver would run on this machine ({}, glibc {}), and the environment needs {}{}", host.arch,
              host.glibc.str(), platform.arch, platform.glibc.empty() ? "" : " and glibc " + platform.glibc.str())
      .hint("use --deploy-mode cluster");
}

std::string Backend::in_working_folder(const std::string& uri) { return "./" + uri.substr(uri.rfind('/') + 1); }

std::string Backend::send(const Locations& locations, spark::Settings& settings) const {
  Strings& files = settings.lists[spark::files_list.key];
  files.push_back(locations.launcher);
  files.append_range(locations.layers);
  return in_working_folder(locations.launcher);
}

std::string Backend::send_in_archive(const Locations& locations, spark::Settings& settings, const char* layers_key) {
  settings.lists[spark::archives_list.key].push_back(locations.boot_archive + "#envship");
  settings.lists[layers_key].append_range(locations.layers);
  return "./envship" + in_working_folder(locations.launcher).substr(1);
}

void Backend::pass_variable(spark::Settings& settings, const std::string& name, const std::string& value) const {
  settings.values["spark.executorEnv." + name] = value;
  if (in_cluster_mode()) settings.values[driver_variables_key() + name] = value;
}

spark::Settings Backend::settings_for(const Locations& locations, const Shipment& shipment) const {
  spark::Settings settings{.values = shipment.store_settings};
  std::erase_if(settings.values, [&](const auto& setting) { return !config_.submission.get(setting.first).empty(); });
  const std::string on_nodes = locations.installed.empty() ? send(locations, settings) : locations.installed;
  // Both keys, since each beats any PYSPARK_* variable that the machine or spark-env.sh may set.
  settings.values["spark.pyspark.python"] = on_nodes;
  settings.values["spark.pyspark.driver.python"] = driver_is_here() ? locations.local_launcher : on_nodes;
  // Where the JVM makes the context, as Livy's does, Spark 4 would start SQL workers in a folder without our files.
  if (config_.cluster.submitted_elsewhere && spark() >= Version(4, 0))
    settings.values["spark.sql.artifact.isolation.enabled"] = "false";
  if (spark() < Version(3, 0)) pass_variable(settings, old_arrow_format, "1");
  if (!node_cache().empty() && config_.submission.get("spark.executorEnv.ENVSHIP_NODE_CACHE").empty())
    pass_variable(settings, "ENVSHIP_NODE_CACHE", full_path(node_cache()));
  if (shipment.job.moves_itself && nodes_see_checkout())
    pass_variable(settings, "ENVSHIP_TASK_FOLDER", shipment.job.driver_folder);
  add_own_settings(settings, shipment);
  return settings;
}

Plan Backend::plan(const Shipment& shipment) const {
  Plan plan = place(*this, config_, shipment);
  plan.run_name = shipment.run_name;
  plan.submission.apply(settings_for(plan.locations, shipment));
  const std::string on_nodes = plan.submission.get("spark.pyspark.python");
  if (spark() >= Version(4, 0) && has_jvm_here() && on_nodes.starts_with("./")) plan.driver_link = on_nodes;
  plan.launch = launch(plan, shipment);
  // It may lead into a checkout, whose modules would take the place of the release's. Spark adds its own entries.
  if (config_.release) plan.launch.command.variables.try_emplace("PYTHONPATH", std::nullopt);
  if (driver_is_here() && !shipment.job.checkout.empty()) {
    plan.launch.command.variables[bundle::checkout_variable(shipment.manifest)] = shipment.job.checkout;
    if (!shipment.job.driver_folder.empty()) move_to(shipment.job.driver_folder, plan.launch.command, config_.here);
  }
  return plan;
}

Launch Backend::spark_submit(spark::Submission submission, const Shipment& shipment) const {
  const spark::Concealed concealed = submission.conceal_secrets(shipment.private_file);
  Launch launch{.private_files = concealed.files};
  const bool is_shell = submission.job.empty();
  launch.command = shipment.spark.command(is_shell ? "pyspark" : "spark-submit", submission.flags());
  if (!is_shell) launch.command.arguments.push_back(submission.job);
  launch.command.arguments.append_range(submission.job_arguments);
  concealed.tell(launch.command, config_.here.variables);
  if (!driver_is_here()) return launch;

  Variables& variables = launch.command.variables;
  if (is_shell) {
    // Or a shell that reads a pipe would start without `spark` and `sc`.
    variables["PYSPARK_DRIVER_PYTHON_OPTS"] = "-i";
    // In a pip installation, the shell's script imports pyspark before it has put the zips on the path.
    variables["PYTHONPATH"] =
        join(shipment.spark.python_path(), ":") + ":" + config_.here.variables.get("PYTHONPATH").value_or("");
  }
  // Spark 4 looks for Python data sources with this interpreter.
  variables["PYSPARK_PYTHON"] = submission.get("spark.pyspark.driver.python");
  if (const std::string folder = submission.get("spark.executorEnv.ENVSHIP_NODE_CACHE"); !folder.empty())
    variables["ENVSHIP_NODE_CACHE"] = folder;
  if (spark() < Version(3, 0)) variables[old_arrow_format] = "1";
  return launch;
}

Launch Backend::launch(const Plan& plan, const Shipment& shipment) const {
  return spark_submit(plan.submission, shipment);
}

std::unique_ptr<Run> Backend::start(const Plan& plan) const { return start_driver_here(plan); }

}  // namespace envship::cluster
