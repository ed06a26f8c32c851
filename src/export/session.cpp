// What the Python module needs for a session that it starts, or for one that is running.
#include <set>

#include "export/render.hpp"
#include "pipeline/deliver.hpp"

namespace envship::exports {
namespace {

/// The files that travel, and their folders, whose times show a new file. A change in one calls for a new plan.
Json paths_to_watch(const std::optional<project::Project>& project) {
  if (!project) return {};
  std::set<std::string_view> paths(project->layout.first_roots.begin(), project->layout.first_roots.end());
  for (const project::Chosen& file : project->choice.files) paths.insert({file.path, bundle::parent_of(file.path)});
  return paths | std::views::transform([&](auto path) { return project->place.on_disk(path).native(); }) |
         std::ranges::to<Strings>();
}

Rendered for_python_module(const config::Config& config, const cluster::Backend& backend) {
  pipeline::Stores stores(config);
  const auto [release, plan, published, copy] = deliver(config, stores, backend, pipeline::Then::hand_to_session);
  const auto address = plan.launch.command.variables.find("SPARK_LOCAL_IP");
  return as_json({{"local_address", address == plan.launch.command.variables.end() ? "" : address->second.value_or("")},
                  {"conf", fit_to_print(config, plan).properties(false)},
                  {"launcher", plan.locations.local_launcher},
                  {"layers", plan.locations.layers},
                  {"driver_link", plan.driver_link},
                  {"watch", paths_to_watch(release.built.project)},
                  {"python", release.bundle.manifest.python},
                  {"packages", release.built.environment.distributions()}});
}

}  // namespace

Rendered for_session(const config::Config& config) { return for_python_module(config, *cluster::backend_for(config)); }

Rendered for_running_session(const config::Config& config) {
  return for_python_module(config, *cluster::running_session(config));
}

}  // namespace envship::exports
