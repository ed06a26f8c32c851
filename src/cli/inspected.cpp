#include "cli/inspected.hpp"

#include "base/hash.hpp"
#include "base/walk.hpp"
#include "installed/packed.hpp"
#include "installed/privacy.hpp"
#include "pipeline/configure.hpp"
#include "pipeline/release.hpp"
#include "store/publish.hpp"
#include "store/releases.hpp"

namespace envship::cli {

ProjectFiles Inspected::project_files() const {
  ProjectFiles files;
  if (bundle.manifest.job.empty()) return files;
  const fs::path top = installed::extract_job_layer(bundle);
  for (const Found& found : walk(top)) {
    if (!S_ISREG(found.mode) || project::is_under(found.path, bundle::runtime_folder) ||
        installed::is_owner_mark(found.path))
      continue;
    files[found.path] = {found.size, key_of(fast_hash(Fd(top / found.path)), found.mode & S_IXUSR)};
  }
  return files;
}

bool names_release(const std::string& word) {
  return store::is_release_uri(word) || (store::may_name_release(word) && !fs::exists(word));
}

config::Flags naming(config::Flags flags, const std::string& word, Scripts scripts) {
  // With a flag that changes the environment, a release's URI stands for that environment, as it does for --env.
  const bool is_changed = store::is_release_uri(word) && (!flags.with.empty() || !flags.without.empty());
  if (names_release(word) && !is_changed) {
    flags.release = word;
  } else if (word.ends_with(".py") && scripts == Scripts::are_jobs) {
    flags.submission.job = word;
  } else if (!word.empty()) {
    flags.env = word;
  }
  return flags;
}

Inspected look_at(const config::Flags& flags) {
  const config::Config config = pipeline::configure(flags);
  pipeline::Stores stores(config);
  const describe::Source source = pipeline::choose_source(config);
  const bool has_project = config.code.ships != config::Code::Ships::nothing;
  if (source.is_finished() && !has_project && !config.packages.adds_any()) {
    bundle::LocalBundle local = open_finished(stores, source);
    if (!local.manifest.job.empty() && local.places.back().file.empty())
      local.places.back() = {
          store::fetch_layer(stores.open(store::split_published_uri(source.path).first), local.manifest.job[0])};
    return {.bundle = std::move(local), .release = config.release};
  }
  // A job gets what `submit` would ship.
  pipeline::Release release = make_release(config, stores, source, {.for_cluster = has_project});
  for (const bundle::LayerRef& layer : release.bundle.manifest.job)
    release.bundle.places.back() = {release.layer_file(layer)};
  return {std::move(release.bundle), has_project ? std::move(release.built.project) : std::nullopt};
}

}  // namespace envship::cli
