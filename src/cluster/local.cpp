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

  [[nodiscard]] std::string send(const Locations& locations, spark::Settings&) const override {
    return locations.local_launcher;
  }
};

}  // namespace

const BackendKind local_backend{.master_prefix = "local", .example = "local[*]", .make = make<Local>};

}  // namespace envship::cluster
