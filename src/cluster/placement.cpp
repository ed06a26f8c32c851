#include "cluster/placement.hpp"

#include "store/layout.hpp"

namespace envship::cluster {
namespace {

/// The store as the nodes see it.
struct StoreOnNodes {
  std::string uri;
  std::string shared_layers;  ///< The folder in which they read layers in place, if there is one.

  [[nodiscard]] Strings layers_to_fetch(std::span<const bundle::LayerRef> layers) const {
    Strings uris;
    if (!shared_layers.empty()) return uris;
    for (const auto& layer : layers) uris.push_back(uri + "/" + store::layer_name(layer));
    return uris;
  }
};

StoreOnNodes store_on_nodes(const Backend& backend, const config::Config& config, const Shipment& shipment) {
  if (backend.route() == Route::from_here || backend.route() == Route::image) return {};
  if (backend.store_is_shared_folder()) return {shipment.store_uri, net::path_in_url(shipment.store_uri) / "layers"};
  const std::string& url = config.transport.store_url;
  return {url.empty() ? shipment.store_uri : std::string(trim(url, "/"))};
}

void send_from_here(Plan& plan, const Shipment& shipment) {
  plan.locations.launcher = plan.locations.local_launcher = shipment.local_launcher("");
  for (const auto& layer : shipment.manifest.all_layers()) plan.locations.layers.push_back(shipment.layer_file(layer));
}

/// A project changes with each edit, so it goes with the submission, unless it is a release's and in a store already.
void put_layers_in_store(Plan& plan, const Shipment& shipment, const StoreOnNodes& store,
                         const config::Config& config) {
  plan.uploads = {.manifest = shipment.manifest};
  if (!config.release) plan.uploads->manifest.job.clear();
  plan.locations = {.launcher = shipment.launcher(store.shared_layers),
                    .layers = store.layers_to_fetch(plan.uploads->manifest.all_layers())};
  if (config.release) return;
  for (const auto& layer : shipment.manifest.job) plan.locations.layers.push_back(shipment.layer_file(layer));
}

using Upload = std::function<std::string(const fs::path&)>;

/// One entry of --files or the like, at an address that the cluster can reach.
std::string reachable(const std::string& entry, const Upload& upload) {
  if (entry.contains(":/") && !entry.starts_with("file:")) return entry;
  const auto [location, alias] = cut(entry, "#");
  const fs::path file = location.starts_with("file:") ? net::path_in_url(location) : full_path(location);
  if (!fs::is_regular_file(file))
    throw Error("{} does not exist on this machine", file).hint("write a path on the cluster as local://PATH");
  return upload(file) + (alias.empty() ? "" : "#" + alias);
}

void put_users_files_in_store(spark::Submission& submission, const Upload& upload) {
  if (!submission.job.empty()) submission.job = reachable(submission.job, upload);
  for (const spark::FileList& list : spark::file_lists) {
    Strings entries = split(submission.get(list.key), ",");
    for (std::string& entry : entries) entry = reachable(entry, upload);
    if (!entries.empty()) submission.set(list.key, join(entries, ","));
  }
}

void put_everything_in_store(Plan& plan, const Backend& backend, const Shipment& shipment, const StoreOnNodes& store) {
  plan.uploads = {.manifest = shipment.manifest};
  const Upload upload = [&](const fs::path& file) {
    return store.uri + "/" + net::escape_path(store::file_name(plan.uploads->files.emplace_back(file)));
  };
  const fs::path launcher = shipment.launcher(store.shared_layers);
  plan.locations = {.launcher = upload(launcher), .layers = store.layers_to_fetch(shipment.manifest.all_layers())};
  if (store.shared_layers.empty()) {
    if (backend.needs_boot_archive()) plan.locations.boot_archive = upload(shipment.boot_archive(launcher));
    return put_users_files_in_store(plan.submission, upload);
  }
  plan.locations.installed = net::path_in_url(plan.locations.launcher);
  put_users_files_in_store(plan.submission,
                           [&](const fs::path& file) { return backend.address_on_nodes(upload(file)); });
}

void name_job(spark::Submission& submission, const Backend& backend, const Job& job) {
  if (backend.driver_is_here() && job.script) {
    submission.job = *job.script;
    return;
  }
  const bool is_in_image = backend.route() == Route::image && backend.in_cluster_mode();
  submission.job = is_in_image ? "local://" + job.in_image : job.starter().native();
  // Spark would name the application after that file.
  if (submission.get("spark.app.name").empty()) submission.set("spark.app.name", job.title);
}

}  // namespace

Plan place(const Backend& backend, const config::Config& config, const Shipment& shipment) {
  Plan plan{.submission = config.submission};
  if (shipment.job.starter) name_job(plan.submission, backend, shipment.job);
  const StoreOnNodes store = store_on_nodes(backend, config, shipment);
  switch (backend.route()) {
    case Route::from_here: send_from_here(plan, shipment); break;
    case Route::layers_in_store: put_layers_in_store(plan, shipment, store, config); break;
    case Route::everything_in_store: put_everything_in_store(plan, backend, shipment, store); break;
    case Route::image: plan.locations.installed = shipment.image.python; break;
  }
  if (backend.driver_is_here() && plan.locations.local_launcher.empty())
    plan.locations.local_launcher = shipment.local_launcher(store.shared_layers);
  return plan;
}

}  // namespace envship::cluster
