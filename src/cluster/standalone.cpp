#include "cluster/backends.hpp"

namespace envship::cluster {
namespace {

class Standalone final : public Backend {
 public:
  using Backend::Backend;

  void refuse_own_limits() const override {
    if (in_cluster_mode())
      throw Error("Spark cannot run Python in cluster mode on a standalone master").hint("use --deploy-mode client");
  }
};

}  // namespace

const BackendKind standalone_backend{
    .master_prefix = "spark://", .example = "spark://HOST:PORT", .make = make<Standalone>};

}  // namespace envship::cluster
