#pragma once

#include <memory>

#include "cluster/plan.hpp"
#include "cluster/run.hpp"
#include "cluster/shipment.hpp"
#include "config/config.hpp"

namespace envship::cluster {

/// How the environment reaches the nodes.
enum class Route : std::uint8_t {
  from_here,            ///< Spark takes every file from this machine.
  layers_in_store,      ///< The launcher and the job go with the submission, so the store need not be trusted.
  everything_in_store,  ///< The cluster cannot fetch from this machine.
  image,
};

/// One way to run a job. As it stands, this is spark-submit with the files in `spark.files`; each kind of cluster
/// overrides what it does otherwise.
class Backend {
 public:
  /// `config` must outlive the backend.
  explicit Backend(const config::Config& config);
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  // What it needs.
  [[nodiscard]] virtual bool in_cluster_mode() const { return config_.cluster.deploy_mode == "cluster"; }
  [[nodiscard]] bool driver_is_here() const { return !in_cluster_mode() && !config_.cluster.submitted_elsewhere; }
  [[nodiscard]] virtual Route route() const;
  /// The store that the route goes through. Empty stands for the user's own folder on Hadoop's file system.
  [[nodiscard]] std::string store() const;
  /// Whether the nodes read the store in place, so that Spark need not copy its layers.
  [[nodiscard]] bool store_is_shared_folder() const;
  [[nodiscard]] virtual bool nodes_see_checkout() const { return false; }
  /// Whether `start` runs one of Spark's scripts, or needs its pyspark.
  [[nodiscard]] virtual bool needs_local_spark() const { return true; }
  /// Whether Spark's own settings say what --detach does.
  [[nodiscard]] virtual bool is_told_not_to_wait() const { return false; }

  /// Throws, before anything is built, where the options cannot lead to a running job.
  void refuse_what_cannot_work() const;
  /// Throws where a driver on this machine could not start an environment that needs `platform`.
  void require_driver_can_run(const Platform& platform) const;

  /// Changes nothing outside the build cache.
  [[nodiscard]] Plan plan(const Shipment& shipment) const;
  [[nodiscard]] virtual std::unique_ptr<Run> start(const Plan& plan) const;

  // The steps of those that differ from one cluster to the next. They are public, as Livy passes them on.
  [[nodiscard]] virtual bool has_jvm_here() const { return driver_is_here(); }
  [[nodiscard]] virtual bool allows_connect_mode() const { return false; }
  [[nodiscard]] virtual bool runs_images() const { return false; }
  /// A driver on the cluster gets its files before its Python starts, and with their modes, only out of an archive.
  [[nodiscard]] virtual bool needs_boot_archive() const { return in_cluster_mode(); }
  virtual void refuse_own_limits() const {}
  /// Where --secret cannot travel unseen: how this kind of cluster gives a job a secret. Otherwise empty.
  [[nodiscard]] virtual std::string own_way_for_secrets() const { return ""; }
  /// Lists the launcher and the layers under the keys that bring them to every node, and returns the launcher's path
  /// there.
  [[nodiscard]] virtual std::string send(const Locations& locations, spark::Settings& settings) const;
  /// How the nodes name a file of a store that is a folder on all of them.
  [[nodiscard]] virtual std::string address_on_nodes(const std::string& file_uri) const { return file_uri; }
  /// The start of the keys that set a variable for a driver on the cluster.
  [[nodiscard]] virtual std::string driver_variables_key() const { return ""; }
  virtual void add_own_settings(spark::Settings& /*settings*/, const Shipment& /*shipment*/) const {}
  [[nodiscard]] virtual std::string node_cache() const { return config_.transport.node_cache; }
  [[nodiscard]] virtual Launch launch(const Plan& plan, const Shipment& shipment) const;

 protected:
  [[nodiscard]] const config::Config& config() const { return config_; }
  [[nodiscard]] const Version& spark() const { return config_.cluster.spark; }
  /// Whether every node has the launcher before Spark fetches anything.
  [[nodiscard]] bool is_installed_on_nodes() const;
  /// Sets a variable for the executors, and for a driver that runs on the cluster.
  void pass_variable(spark::Settings& settings, const std::string& name, const std::string& value) const;
  [[nodiscard]] Launch spark_submit(spark::Submission submission, const Shipment& shipment) const;
  /// The launcher's path once Spark has put it in a node's working folder.
  [[nodiscard]] static std::string in_working_folder(const std::string& uri);
  /// Sends the boot archive, and the layers under `layers_key`.
  [[nodiscard]] static std::string send_in_archive(const Locations& locations, spark::Settings& settings,
                                                   const char* layers_key);

 private:
  [[nodiscard]] bool needs_everything_in_store() const;
  void refuse_unsuitable_transport() const;
  [[nodiscard]] spark::Settings settings_for(const Locations& locations, const Shipment& shipment) const;

  const config::Config& config_;
};

}  // namespace envship::cluster
