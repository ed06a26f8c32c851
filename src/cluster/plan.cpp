#include "cluster/plan.hpp"

namespace envship::spark {
namespace {

using enum Manager;

std::string base_name(const std::string& uri) { return uri.substr(uri.rfind('/') + 1); }

/// Lists the launcher and the layers under the keys that bring them to every node, and returns the launcher's path
/// there.
std::string ship(const Cluster& cluster, const Artifact& artifact, Settings& settings) {
  if (cluster.manager == local && !cluster.submitted_elsewhere) return artifact.local_launcher;
  if (!artifact.installed.empty()) return artifact.installed;
  const auto add = [&](const char* key, const Strings& uris) { settings.lists[key].append_range(uris); };
  if (cluster.manager == mesos && cluster.cluster_mode) {
    // Mesos's own fetcher is the only one that reaches the driver. It extracts the archive into the sandbox.
    add("spark.mesos.uris", {artifact.boot_archive});
    add("spark.mesos.uris", artifact.layers);
  } else if (needs_boot_archive(cluster)) {
    // Until 3.4 only archives reach a Kubernetes driver's folder. Spark copies one whose suffix it does not know.
    add("spark.archives", {artifact.boot_archive + "#envship"});
    add(cluster.spark >= Version(3, 4) && cluster.manager == kubernetes ? "spark.files" : "spark.archives",
        artifact.layers);
    return "./envship/" + base_name(artifact.launcher);
  } else {
    // YARN's own key, or Spark would fetch the files a second time. Before 3.0, --files would replace it.
    const auto* key = cluster.manager == yarn && (cluster.spark >= Version(3, 0) || cluster.submitted_elsewhere)
                          ? "spark.yarn.dist.files"
                          : "spark.files";
    add(key, {artifact.launcher});
    add(key, artifact.layers);
  }
  return "./" + base_name(artifact.launcher);
}

}  // namespace

Manager manager_of(const std::string& master) {
  if (master.starts_with("local")) return local;
  if (master.starts_with("spark://")) return standalone;
  if (master.starts_with("yarn")) return yarn;
  if (master.starts_with("k8s://")) return kubernetes;
  if (master.starts_with("mesos://")) return mesos;
  if (master.starts_with("sc://")) return connect;
  throw Error("unknown master `{}`", master)
      .hint("use local[*], spark://HOST:PORT, yarn, k8s://URL, mesos://HOST:PORT or livy+http://HOST:PORT");
}

void require_possible(const Cluster& cluster, bool installed_on_nodes) {
  const std::string spark = "Spark " + cluster.spark.str();
  if (cluster.spark < Version(2, 4)) throw Error("{} is too old", spark).hint("envship works with Spark 2.4 and later");
  if (cluster.cluster_mode && (cluster.manager == local || cluster.manager == standalone)) {
    throw Error("Spark cannot run Python in cluster mode on a local or standalone master")
        .hint("use --deploy-mode client");
  }
  if (cluster.manager == mesos && cluster.spark >= Version(4, 0)) {
    throw Error("{} does not run on Mesos", spark).hint("use Spark 3.5, and say so with --spark-version 3.5");
  }
  if (cluster.manager == connect && cluster.spark < Version(3, 5))
    throw Error("{} cannot add files over Spark Connect", spark).hint("use Spark 3.5 or later");
  if (installed_on_nodes) return;
  if (cluster.manager == kubernetes && cluster.cluster_mode && cluster.spark < Version(3, 1)) {
    throw Error("{} gives a Kubernetes driver no files before its Python starts", spark)
        .hint("use --image-base, or --deploy-mode client");
  }
  if (cluster.submitted_elsewhere && !cluster.cluster_mode) {
    throw Error("a driver in client mode starts before Spark fetches any file")
        .hint("use --deploy-mode cluster, or a --store that is a folder on every machine");
  }
}

bool needs_store(const Cluster& cluster) { return cluster.submitted_elsewhere || needs_boot_archive(cluster); }

bool needs_boot_archive(const Cluster& cluster) { return cluster.cluster_mode && cluster.manager != yarn; }

Settings plan(const Cluster& cluster, const Artifact& artifact) {
  require_possible(cluster, !artifact.installed.empty());
  Settings settings;
  const std::string on_nodes = ship(cluster, artifact, settings);
  // Both keys, since each beats any PYSPARK_* variable that the machine or spark-env.sh may set.
  settings.values["spark.pyspark.python"] = on_nodes;
  settings.values["spark.pyspark.driver.python"] = cluster.driver_is_here() ? artifact.local_launcher : on_nodes;
  if (cluster.manager == emr_serverless) {
    for (const auto* name : {"PYSPARK_PYTHON", "PYSPARK_DRIVER_PYTHON"})
      pass_variable(settings, cluster, name, on_nodes);
  }
  // Where the JVM makes the context, as Livy's does, Spark 4 would start SQL workers in a folder without our files.
  if (cluster.submitted_elsewhere && cluster.spark >= Version(4, 0))
    settings.values["spark.sql.artifact.isolation.enabled"] = "false";
  // Spark 2 speaks the Arrow format from before 0.15.
  if (cluster.spark < Version(3, 0)) pass_variable(settings, cluster, "ARROW_PRE_0_15_IPC_FORMAT", "1");
  return settings;
}

void pass_variable(Settings& settings, const Cluster& cluster, const std::string& name, const std::string& value) {
  static const std::map<Manager, std::string> driver_keys{{yarn, "spark.yarn.appMasterEnv."},
                                                          {kubernetes, "spark.kubernetes.driverEnv."},
                                                          {mesos, "spark.mesos.driverEnv."},
                                                          {emr_serverless, "spark.emr-serverless.driverEnv."}};
  settings.values["spark.executorEnv." + name] = value;
  if (cluster.cluster_mode) settings.values[driver_keys.at(cluster.manager) + name] = value;
}

void require_scala(const Submission& submission, const Version& spark, const Version& scala) {
  // Without an installation to look at, allow whatever this Spark was ever built for.
  const Version oldest =
      !scala.empty() ? scala : Version(2, spark >= Version(4, 0) ? 13 : (spark >= Version(3, 0) ? 12 : 11));
  const Version newest = !scala.empty() ? scala : Version(2, spark >= Version(3, 2) ? 13 : 12);
  for (const auto& name : split(submission.get("spark.jars.packages") + "," + submission.get("spark.jars"), ",")) {
    for (int minor = 10; minor <= 13; ++minor) {
      const Version built_for(2, minor);
      const std::string suffix = "_" + built_for.str();
      if (!contains_any(base_name(name), {suffix + ":", suffix + "-"}) || (built_for >= oldest && built_for <= newest))
        continue;
      throw Error("{} is built for Scala {}, and Spark {} here uses Scala {}", name, built_for.str(), spark.str(),
                  oldest.str())
          .hint("use {}", replace_all(name, suffix, "_" + oldest.str()));
    }
  }
}

}  // namespace envship::spark
