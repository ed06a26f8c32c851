#include "pipeline/release.hpp"

#include "base/parallel.hpp"
#include "base/report.hpp"
#include "cache/cache.hpp"
#include "installed/packed.hpp"
#include "installed/privacy.hpp"
#include "output/bundles.hpp"
#include "pipeline/own_package.hpp"
#include "store/publish.hpp"

namespace envship::pipeline {
namespace {

using Detail = Release::Detail;

/// Wheels can be added to a finished bundle, and packages taken out, without its other layers being read.
Detail detail_needed(const config::Packages& packages, const describe::Source& source, const Goal& goal) {
  if (source.kind == describe::Source::Kind::node_python && !packages.adds_any()) return Detail::no_interpreter;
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
  release.built = build_on(adopt(installed::outline_of(release.bundle.manifest), order), config, order,
                           has_project(release.bundle.manifest));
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

void pack_project(Release& release, const config::Config& config) {
  const project::Project& project = *release.built.project;
  std::vector<File> files = project.layer_files();
  // The server keeps every file private, and its runs' files are for the cluster all the same.
  if (config.code.mount.empty()) release.private_file = project.private_file();
  if (release.private_file) {
    const File owner = installed::owner_mark("");
    const auto next = std::ranges::lower_bound(files, owner.path, {}, &File::path);
    if (next == files.end() || next->path != owner.path) files.insert(next, owner);
  }
  output::set_project(release.bundle, files, release.built.environment.python);
}

/// Someone who names an old URI may well expect its code too.
void say_if_code_is_replaced(const bundle::Manifest& published, const Release& release,
                             const describe::Source& source) {
  const auto& job = release.bundle.manifest.job;
  if (published.job.empty() || job.empty() || published.job[0].sha256 == job[0].sha256) return;
  report::warn(
      std::format("--env holds other code than this, or another version of envship packed it; only its environment is "
                  "used, with the code that is here{}",
                  store::is_release_uri(source.path) ? "\nto run its own code, give it to --release" : ""));
}

}  // namespace

fs::path Release::layer_file(const bundle::LayerRef& layer) const {
  const auto layers = bundle.manifest.all_layers();
  const auto& place =
      bundle.places.at(std::ranges::find(layers, layer.sha256, &bundle::LayerRef::sha256) - layers.begin());
  return place.file.empty() ? store::fetch_layer(*home, layer) : output::layer_in_cache(place, layer);
}

fs::path Release::file_to_publish(const bundle::LayerRef& layer) const {
  const fs::path file = layer_file(layer);
  const bundle::Layer opened({file}, layer);
  const auto mark = std::ranges::find_if(opened.index().entries, installed::is_owner_mark, &bundle::Entry::path);
  if (mark == opened.index().entries.end()) return file;
  const std::string owner = fs::path(mark->path).parent_path().filename();
  report::warn(std::format(
      "only you may read {}, and so its layer in the store; for a job that runs as another user, `chmod o+rX` it or "
      "exclude it",
      owner.empty() ? private_file.value_or("a file of the project") : "a file of " + cut(owner, ".dist-info").first));
  const fs::path copy = cache::scratch().fresh();
  opened.copy_to(Fd::create(copy, 0600), 0);
  return copy;
}

fs::path Release::local_launcher(const std::string& shared_layers) const {
  const auto layers = bundle.manifest.all_layers();
  if (detail != Detail::files)
    concurrent_for(layers.size(), 8, [&](std::size_t i) { std::ignore = layer_file(layers[i]); });
  return output::sealed_launcher({.manifest = bundle.manifest, .folder = shared_layers});
}

Release make_release(const config::Config& config, Stores& stores, const describe::Source& source, const Goal& goal) {
  if (config.release && !goal.needs_files) return open_release(stores, *config.release);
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
  if (source.is_finished() && config.code.ships == config::Code::Ships::project && config.code.mount.empty() &&
      config.code.notebook_folder.empty())
    say_if_code_is_replaced(open_finished(stores, source).manifest, release, source);
  if (!config.code.turn.empty()) release.bundle.manifest.variables["ENVSHIP_TURN"] = config.code.turn;
  return release;
}

Release open_release(Stores& stores, const config::NamedRelease& named) {
  Release release{.detail = Detail::outline,
                  .bundle = open_finished(stores, {describe::Source::Kind::published, named.uri}),
                  .home = &stores.open(named.store)};
  release.built.environment = installed::outline_of(release.bundle.manifest);
  for (const bundle::PackedPackage& package : release.bundle.manifest.packages)
    release.statistics.add({.info = package.info}, {.size = package.size, .files = package.files}, true);
  return release;
}

std::string summary_of(const Release& release) {
  std::string text = summary_of(release.statistics, release.bundle.manifest.packed_size());
  if (!release.built.project) return text;
  const project::Choice& choice = release.built.project->choice;
  text += ", " + count_of(choice.files.size(), "project file");
  const auto large = std::ranges::count(choice.left_behind | std::views::values, project::Reason::large);
  return large == 0 ? text : std::format("{} ({} over 10 MB left behind)", text, large);
}

std::string summary_of(const output::Statistics& statistics, std::uint64_t packed_size) {
  return std::format("{}, {} ({} unpacked), {} reused", count_of(statistics.packages, "package"),
                     human_size(packed_size), human_size(statistics.summary.size), statistics.reused);
}

}  // namespace envship::pipeline
