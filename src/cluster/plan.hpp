// From a cluster and an artifact to Spark's settings. Pure functions: nothing here reads a file or a variable.
#pragma once

#include "base/version.hpp"
#include "spark/submission.hpp"

namespace envship::spark {

enum class Manager : std::uint8_t { local, standalone, yarn, kubernetes, mesos, emr_serverless, connect };

struct Cluster {
  Manager manager = Manager::local;
  bool cluster_mode = false;
  Version spark;
  /// Something other than envship starts the driver, such as Livy or Airflow. It sees none of this machine's files.
  bool submitted_elsewhere = false;

  [[nodiscard]] bool driver_is_here() const { return !cluster_mode && !submitted_elsewhere; }
};

/// `local-cluster` counts as local: its executors see this machine's files.
[[nodiscard]] Manager manager_of(const std::string& master);

/// Where the nodes, and a driver on this machine, can find the environment.
struct Artifact {
  std::string local_launcher;  ///< Its path on this machine.
  std::string installed;       ///< A path at which every node has the launcher, from a shared mount or an image.
  std::string launcher;        ///< For Spark to ship: a local path or a URI.
  std::string boot_archive;    ///< The same in a tar.gz, where a plain file would lose its execute bit.
  Strings layers;              ///< For Spark to ship. Empty where the launcher reads them from a shared mount.
};

/// Throws where no settings could make a job run, and names a combination that works.
void require_possible(const Cluster& cluster, bool installed_on_nodes);
/// Whether everything, the job too, must be in a store, since the cluster cannot fetch from this machine.
[[nodiscard]] bool needs_store(const Cluster& cluster);
[[nodiscard]] bool needs_boot_archive(const Cluster& cluster);

[[nodiscard]] Settings plan(const Cluster& cluster, const Artifact& artifact);

/// Sets a variable for the executors, and for a driver that runs on the cluster.
void pass_variable(Settings& settings, const Cluster& cluster, const std::string& name, const std::string& value);

/// Throws for a Maven package or jar whose Scala suffix does not suit the cluster. `scala` is empty if unknown.
void require_scala(const Submission& submission, const Version& spark, const Version& scala);

}  // namespace envship::spark
