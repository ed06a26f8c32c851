// A session that a notebook has started already. Whatever its master, it can only be given files from this machine.
#include "cluster/backends.hpp"

namespace envship::cluster {
namespace {

class RunningSession final : public Backend {
 public:
  using Backend::Backend;

  [[nodiscard]] bool in_cluster_mode() const override { return false; }
  [[nodiscard]] Route route() const override { return Route::from_here; }
};

}  // namespace

std::unique_ptr<Backend> running_session(const config::Config& config) { return make<RunningSession>(config); }

}  // namespace envship::cluster
