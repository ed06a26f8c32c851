#include "pipeline/named_releases.hpp"

#include "base/machine.hpp"
#include "environment/git.hpp"
#include "pipeline/deliver.hpp"
#include "store/releases.hpp"

namespace envship::pipeline {
namespace {

/// Conda's own packages too, since a fault may be in OpenSSL as well as in urllib3.
std::map<std::string, std::string> versions_in(const bundle::Manifest& manifest) {
  std::map<std::string, std::string> versions;
  for (const bundle::PackedPackage& package : manifest.packages) versions.insert_range(package.info.provides);
  for (const bundle::PackedPackage& package : manifest.packages) {
    if (!package.info.version.empty()) versions.emplace(normal_name(package.info.name), package.info.version);
  }
  return versions;
}

}  // namespace

std::optional<bundle::ReleaseRecord> record_of(const config::Config& config, const Release& release) {
  const auto& project = release.built.project;
  if (!project || project->entry.kind == project::EntryPoint::Kind::none) return std::nullopt;
  const auto repository = repository_around(project->place.top);
  const Provenance provenance = repository ? provenance_of(*repository, release.built.inputs()) : Provenance();
  const bundle::Manifest& manifest = release.bundle.manifest;
  return bundle::ReleaseRecord{.manifest = manifest.id(),
                               .entry = project->entry,
                               .commit = provenance.commit,
                               .clean = provenance.is_clean,
                               .by = user_at_host(),
                               .at = store::now().time_since_epoch().count(),
                               .spark = config.cluster.spark,
                               .pyspark_pin = config.cluster.pyspark_pin,
                               .name = project->entry.title(),
                               .size = manifest.packed_size(),
                               .packages = versions_in(manifest)};
}

config::NamedRelease look_up_release(Stores& stores, const std::string& name) {
  const bool is_uri = store::is_release_uri(name);
  if (!store::may_name_release(name)) {
    throw Error("`{}` is not a release", name)
        .hint(
            "give NAME:TAG, a release's id, or the URI that `envship publish JOB` prints; an environment's URI goes to "
            "--env");
  }
  if (!is_uri && !stores.has_named())
    throw Error("no store was named in which to find {}", name).hint("give --store, or --cluster for a profile's");
  store::Store& home = is_uri ? stores.open(store::split_published_uri(name).first) : stores.open_named();
  const store::ReleaseAddress address = is_uri ? store::ReleaseAddress::in(name) : find_release(home, name);
  return {home.uri(), address.uri_in(home), fetch_release(home, address)};
}

store::Published copy_release(Stores& stores, const config::NamedRelease& named, store::Store& to) {
  const Release release = open_release(stores, named);
  const store::Published published = publish(to, release, {release.bundle.manifest});
  put_release(to, named.record);
  return published;
}

}  // namespace envship::pipeline
