#include "pipeline/release.hpp"

#include "base/parallel.hpp"
#include "base/report.hpp"
#include "cache/cache.hpp"
#include "installed/packed.hpp"
#include "output/bundles.hpp"
#include "pipeline/own_package.hpp"
#include "store/publish.hpp"

namespace envship::pipeline {
namespace {

using Detail = Release::Detail;

/// Wheels can be added to a finished bundle, and packages taken out, without its other layers being read.
Detail detail_needed(const config::Packages& packages, const describe::Source& source, const Goal& goal) {
  if (source.kind == describe::Source::Kind::node_python && packages.wheels.empty() && packages.conda.empty())
    return Detail::no_interpreter;
  const bool needs_files = !source.is_finished() || goal.needs_files || packages.slim || !packages.conda.empty();
  return needs_files ? Detail::files : Detail::outline;
}

void build_on_outline(Release& release, const config::Config& config, Stores& stores, resolve::Order order) {
  if (release.detail == Detail::no_interpreter) {
    release.bundle.manifest = {
        .python = order.request.spark.preferred_python, .executable = "python3", .arch = config.target.platform.arch};
    order.request.spark = {};  // The nodes have whatever Spark needs.
  } else {
    release.bundle = open_finished(stores, order.source);
  }
  release.built = build_on(adopt(installed::outline_of(release.bundle.manifest), order), config, order);
}

void pack_environment(Release& release, const config::Config& config) {
  LocalBundle& bundle = release.bundle;
  if (release.detail == Detail::files) {
    bundle = output::build_bundle(release.built.environment, {.slim = config.packages.slim}, release.statistics);
    return;
  }
  const auto fetch = [&](std::size_t i) { return bundle::LayerPlace{release.layer_file(bundle.manifest.layers[i])}; };
  output::amend_bundle(bundle, release.built.environment, fetch, release.statistics);
}

/// Against the script, so that a strict umask alone does not lock out nodes that run as another user.
bool has_private_file(const project::Project& project) {
  const auto is_closed = [](const File& file) {
    return !file.source.empty() && store::is_closed_to_others(Fd(file.source));
  };
  return !project.script.empty() && !store::is_closed_to_others(Fd(project.script)) &&
         std::ranges::any_of(project.code.files(), is_closed);
}

/// Gives the layer a name that no other user's has, nor the one that is made once the file is shared.
Package with_owner(const Package& code) {
  std::vector<File> files(std::from_range, code.files());
  files.push_back(File::with_text(".envship-owner", net::hadoop_user()));
  return Package::of(code.info, std::move(files));
}

void pack_project(Release& release, const config::Config& config) {
  const project::Project& project = *release.built.project;
  const config::Code& code = config.code;
  release.project_is_private = code.mount.empty() && has_private_file(project);
  output::set_job(release.bundle, release.project_is_private ? with_owner(project.code) : project.code,
                  release.built.environment.python);
  if (code.mount.empty() || !code.script) return;
  auto& variables = release.bundle.manifest.variables;
  variables["ENVSHIP_JOB_FOLDER"] = code.script->parent_path().lexically_relative(code.mount);
  variables["ENVSHIP_LINK_INTO"] = config.cluster.master.starts_with("k8s") ? ".:/app/mount" : ".";
}

}  // namespace

fs::path Release::layer_file(const bundle::LayerRef& layer) const {
  const auto layers = bundle.manifest.all_layers();
  const auto& place =
      bundle.places.at(std::ranges::find(layers, layer.sha256, &bundle::LayerRef::sha256) - layers.begin());
  return place.file.empty() ? store::fetch_layer(*home, layer) : output::layer_in_cache(place, layer);
}

fs::path Release::file_to_publish(const bundle::LayerRef& layer) const {
  if (!project_is_private || layer.sha256 != bundle.manifest.job.front().sha256) return layer_file(layer);
  const fs::path copy = cache::scratch().fresh();
  bundle::Layer({layer_file(layer)}, layer).copy_to(Fd::create(copy, 0600), 0);
  return copy;
}

fs::path Release::local_launcher(const std::string& shared_layers) const {
  const auto layers = bundle.manifest.all_layers();
  if (detail != Detail::files)
    concurrent_for(layers.size(), 8, [&](std::size_t i) { std::ignore = layer_file(layers[i]); });
  return output::sealed_launcher({.manifest = bundle.manifest, .folder = shared_layers});
}

Release make_release(const config::Config& config, Stores& stores, const describe::Source& source, const Goal& goal) {
  Release release{.detail = detail_needed(config.packages, source, goal)};
  if (source.kind == describe::Source::Kind::published)
    release.home = &stores.open(store::split_published_uri(source.path).first);
  if (release.detail == Detail::files) {
    release.built = build(config, stores, source, goal);
  } else {
    build_on_outline(release, config, stores, order_for(config, source, goal));
  }
  if (config.packages.with_envship) add_own_package(release.built.environment);
  report::timed("bundle", [&] {
    pack_environment(release, config);
    if (release.built.project) pack_project(release, config);
  });
  return release;
}

std::string summary_of(const output::Statistics& statistics, std::uint64_t packed_size) {
  return std::format("{}, {} ({} unpacked), {} reused", count_of(statistics.packages, "package"),
                     human_size(packed_size), human_size(statistics.summary.size), statistics.reused);
}

}  // namespace envship::pipeline
