// A local master. `local-cluster` is one too: its executors see this machine's files, though from folders of their own.
#include "cluster/backends.hpp"

namespace envship::cluster {
namespace {

class Local final : public Backend {
 public:
  using Backend::Backend;

  [[nodiscard]] Route route() const override {
    return Backend::route() == Route::layers_in_store ? Route::from_here : Backend::route();
  }
  [[nodiscard]] bool nodes_see_checkout() const override {
    return !config().cluster.master.starts_with("local-cluster");
  }
  [[nodiscard]] bool allows_connect_mode() const override { return true; }

  /// The variable is for this machine, and only a local master's nodes are this machine.
  [[nodiscard]] std::string node_cache() const override {
    return Backend::node_cache().empty() ? config().here.variables.get("ENVSHIP_NODE_CACHE").value_or("")
                                         : Backend::node_cache();
  }

  void refuse_own_limits() const override {
    if (in_cluster_mode())
      throw Error("Spark cannot run Python in cluster mode on a local master").hint("use --deploy-mode client");
  }

  /// Spark would listen on every address, with no login, although nothing but this machine need reach it.
  [[nodiscard]] bool keeps_to_loopback() const {
    const auto is_set = [this](const char* key) { return !config().submission.get(key).empty(); };
    const Environ& variables = config().here.variables;
    return !variables.get("SPARK_LOCAL_IP") && !variables.get("SPARK_LOCAL_HOSTNAME") && !is_set("spark.driver.host") &&
           !is_set("spark.driver.bindAddress");
  }

  void add_own_settings(spark::Settings& settings, const Shipment&) const override {
    constexpr const char* connect_address = "spark.connect.grpc.binding.address";
    const bool serves_connect = lower(config().submission.get("spark.api.mode")) == "connect";
    if (serves_connect && config().submission.get(connect_address).empty())
      settings.values[connect_address] = "127.0.0.1";
  }

  [[nodiscard]] Launch launch(const Plan& plan, const Shipment& shipment) const override {
    Launch launch = Backend::launch(plan, shipment);
    if (keeps_to_loopback())
      launch.command.variables["SPARK_LOCAL_IP"] = "127.0.0.1";  // Its web page obeys nothing else.
    return launch;
  }

  [[nodiscard]] std::string send(const Locations& locations, spark::Settings&) const override {
    return locations.local_launcher;
  }
};

}  // namespace

const BackendKind local_backend{.master_prefix = "local", .example = "local[*]", .make = make<Local>};

}  // namespace envship::cluster
