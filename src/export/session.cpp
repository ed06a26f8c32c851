// What the Python module needs for a session that it starts, or for one that is running.
#include "export/render.hpp"
#include "pipeline/deliver.hpp"

namespace envship::exports {
namespace {

Rendered for_python_module(const config::Config& config, const cluster::Backend& backend) {
  pipeline::Stores stores(config);
  const auto [release, plan, published] = deliver(config, stores, backend, pipeline::Then::print);
  return as_json({{"conf", fit_to_print(config, plan).properties(false)},
                  {"launcher", plan.locations.local_launcher},
                  {"layers", plan.locations.layers},
                  {"driver_link", plan.driver_link},
                  {"python", release.bundle.manifest.python},
                  {"packages", release.built.environment.distributions()}});
}

}  // namespace

Rendered for_session(const config::Config& config) { return for_python_module(config, *cluster::backend_for(config)); }

Rendered for_running_session(const config::Config& config) {
  return for_python_module(config, *cluster::running_session(config));
}

}  // namespace envship::exports
