#include "cluster/backends.hpp"

namespace envship::cluster {
namespace {

constexpr std::array backends{&local_backend, &standalone_backend, &yarn_backend,   &kubernetes_backend,
                              &mesos_backend, &livy_backend,       &connect_backend};

}  // namespace

const BackendKind& kind_of(std::string_view master) {
  static const BackendKind unknown;
  for (const BackendKind* kind : backends) {
    if (master.starts_with(kind->master_prefix)) return *kind;
  }
  return unknown;
}

std::unique_ptr<Backend> backend_for(const config::Config& config) {
  if (const BackendKind& kind = kind_of(config.cluster.master); kind.make != nullptr) return kind.make(config);
  Strings examples;
  for (const BackendKind* kind : backends) examples.emplace_back(kind->example);
  throw Error("unknown master `{}`", config.cluster.master).hint("use one of: {}", join(examples, ", "));
}

}  // namespace envship::cluster
