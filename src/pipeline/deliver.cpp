#include "pipeline/deliver.hpp"

#include "base/hash.hpp"
#include "base/report.hpp"
#include "cache/cached_folder.hpp"
#include "cache/pruning.hpp"
#include "output/bundles.hpp"
#include "output/deflate.hpp"
#include "output/tar_gz.hpp"
#include "pipeline/checks.hpp"
#include "pipeline/containerise.hpp"
#include "pipeline/local_spark.hpp"

namespace envship::pipeline {
namespace {

using cluster::Route;

fs::path boot_archive(const fs::path& launcher) {
  const std::string name = launcher.filename();
  return cache::item_for(
      key_of("boot archive", output::deflate_edition, name), name + ".tar.gz", [&](const fs::path& made) {
        output::join_runs(
            std::array{output::deflate_items({Item::with_text(name, read_file(launcher), Kind::executable)}, {})},
            Fd::create(made));
      });
}

/// It is kept in the cache, since printed settings may name it.
fs::path public_file(const std::string& name, std::string_view text) {
  return cache::folder_for(key_of("file", name, text), "file",
                           [&](const fs::path& folder) {
                             make_folders(folder);
                             write_file(folder / name, text);
                             chmod((folder / name).c_str(), 0644);
                           }) /
         name;
}

/// Pods run the image by its digest, which is known only once it has been pushed. So that comes before the plan.
store::Published push_image(const config::Config& config, const Release& release) {
  const config::Transport& transport = config.transport;
  if (config.dry_run) return {.uri = transport.image_repository};
  const std::string tag = std::format("{}:envship-{:.16}", transport.image_repository,
                                      key_of(release.bundle.manifest.id(), transport.image_base));
  const image::Pushed pushed = containerise(config, release.built, tag);
  return {.uri = pushed.reference, .uploaded = pushed.pushed_layers, .uploaded_bytes = pushed.pushed_bytes};
}

cluster::Job job_for(const project::EntryPoint& entry, const std::optional<project::Project>& project) {
  cluster::Job job{.title = entry.title()};
  if (entry.kind == project::EntryPoint::Kind::none) return job;
  job.starter = [entry] { return public_file(entry.starter_name(), entry.starter_text()); };
  if (project) job.in_image = project_in_image(*project) / entry.file_in_layer();
  return job;
}

cluster::Job job_of(const config::Config& config, const std::optional<project::Project>& project) {
  if (config.release) return job_for(config.release->record.entry, project);
  if (!project) return {};
  cluster::Job job = job_for(project->entry, project);
  job.script = config.code.script;
  job.checkout = project->place.top;
  // The server starts a run at the top of its mounts, wherever among them the command had been typed.
  if (!config.code.mount.empty())
    job.driver_folder = project->place.on_disk(project->layout.working_folder.value_or(""));
  return job;
}

cluster::Shipment shipment_of(const Release& release) {
  return {.manifest = release.bundle.manifest,
          .run_name = "envship-" + key_of(cache::scratch().path().native(), std::time(nullptr)).substr(0, 12),
          .private_file = cache::scratch().fresh(".properties"),
          .launcher =
              [&](const std::string& shared_layers) {
                return output::sealed_launcher({.manifest = release.bundle.manifest, .folder = shared_layers});
              },
          .local_launcher = [&](const std::string& shared_layers) { return release.local_launcher(shared_layers); },
          .boot_archive = boot_archive,
          .layer_file = [&](const bundle::LayerRef& layer) { return release.layer_file(layer); },
          .public_file = public_file};
}

spark::Installation spark_for(const config::Config& config, const cluster::Backend& backend, Then then) {
  if (then == Then::run && backend.needs_local_spark()) return spark_to_run(config);
  return spark_at_hand(config).value_or(spark::Installation{.submit = "spark-submit"});
}

store::Published upload(const config::Config& config, store::Store& store, const Delivery& delivery) {
  const cluster::Uploads& uploads = *delivery.plan.uploads;
  try {
    return publish(store, delivery.release, uploads);
  } catch (const Error&) {
    // Publishing again only renews the lease, which a user who may just read the store cannot do.
    const bool already_there =
        &store == delivery.release.home && uploads.files.empty() && config.packages.env.contains(uploads.manifest.id());
    if (!already_there) throw;
    if (!uploads.pin_label.empty())
      report::warn(std::format("cannot write to {}, so only its owners can keep this from `store gc`", store.uri()));
    return {};
  }
}

void hold_local_files(const cluster::Plan& plan) {
  Strings paths = plan.locations.layers;
  paths.append_range(Strings{plan.locations.launcher, plan.locations.local_launcher, plan.submission.job});
  // A launcher on this machine reads the layers from beside itself.
  if (plan.uploads && !plan.locations.local_launcher.empty()) {
    for (const auto& layer : plan.uploads->manifest.layers) paths.push_back(cache::item(layer.file_name()));
  }
  cache::hold(paths);
}

/// Whatever the route, the store that the environment came from must learn that it is still wanted.
void note_use_at_home(const config::Config& config, const Delivery& delivery, const describe::Source& source) {
  if (delivery.release.home == nullptr || config.dry_run) return;
  const std::string id = store::split_published_uri(source.path).second;
  if (delivery.published.uri == delivery.release.home->uri() + "/" + store::manifest_name(id)) return;
  try {
    store::note_use(*delivery.release.home, id);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a user may just read the store, and then it is its owners'
                            // to keep
  }
}

void leave_copy_to_tool(const config::Config& config, ProjectCopy& copy, cluster::Job& job) {
  job.script.reset();
  if (job.driver_folder.empty()) return;
  const project::EntryPoint entry = config.release->record.entry;
  const std::string moving = std::format("import os\n\nos.chdir({})\n", to_text(job.driver_folder));
  job.starter = [=] { return public_file(entry.starter_name(), moving + entry.starter_text()); };
  job.moves_itself = true;
  if (config.dry_run) return;
  copy.keep();
  report::note(std::format("The job will run in {}, a copy of the release's project", job.driver_folder));
}

void ship(const config::Config& config, Stores& stores, const cluster::Backend& backend, Delivery& delivery,
          Then then) {
  cluster::Shipment shipment = shipment_of(delivery.release);
  shipment.job = job_of(config, delivery.release.built.project);
  if (config.release && backend.driver_is_here() && then != Then::hand_to_session) {
    delivery.copy = std::make_shared<ProjectCopy>(config.here.state_folder / "envship/work" / shipment.run_name);
    delivery.copy->make_for(shipment.job, config, delivery.release);
    if (then == Then::hand_to_tool) leave_copy_to_tool(config, *delivery.copy, shipment.job);
  }
  shipment.spark = spark_for(config, backend, then);
  if (backend.route() == Route::image) {
    delivery.published = push_image(config, delivery.release);
    shipment.image = {.reference = delivery.published.uri, .python = image::python_in_image()};
  } else if (backend.route() != Route::from_here) {
    shipment.store_uri = stores.uri_of(backend.store());
    if (!config.dry_run) shipment.store_settings = stores.open(backend.store()).spark_settings();
  }
  delivery.plan = backend.plan(shipment);
  if (config.dry_run) return;
  if (delivery.plan.uploads) {
    if (then == Then::hand_to_tool) delivery.plan.uploads->pin_label = pin_label_for(config);
    delivery.published = upload(config, stores.open(backend.store()), delivery);
  }
  if (then != Then::run) hold_local_files(delivery.plan);
}

void say_ready(const Delivery& delivery) {
  const Release& release = delivery.release;
  const bundle::Manifest& manifest = release.bundle.manifest;
  const bool has_interpreter = release.detail != Release::Detail::no_interpreter;
  report::note(std::format(
      "Ready: {}, {}{}, in {:.2f} s", has_interpreter ? "Python " + manifest.python.str() : "the nodes' own Python",
      summary_of(release), delivery.published.uri.empty() ? "" : ", " + summary_of(delivery.published),
      report::seconds_since_start()));
}

}  // namespace

Delivery deliver(const config::Config& config, Stores& stores, const cluster::Backend& backend, Then then) {
  backend.refuse_what_cannot_work();
  const describe::Source source = choose_source(config);
  Delivery delivery{make_release(config, stores, source, {.needs_files = backend.route() == Route::image})};
  const bundle::Manifest& manifest = delivery.release.bundle.manifest;
  backend.require_driver_can_run({manifest.arch, manifest.glibc});
  check_release(config, delivery.release,
                {.starts_here = backend.driver_is_here(), .nodes_see_checkout = backend.nodes_see_checkout()});
  report::timed("ship", [&] { ship(config, stores, backend, delivery, then); });
  note_use_at_home(config, delivery, source);
  say_ready(delivery);
  say_pinned(delivery.published);
  return delivery;
}

store::Published publish(store::Store& store, const Release& release, const cluster::Uploads& uploads) {
  return store::publish(
      store, uploads.manifest, [&](const auto& layer) { return release.file_to_publish(layer); }, uploads.files,
      uploads.pin_label);
}

std::string pin_label_for(const config::Config& config) {
  std::string label = config.job_name();
  std::ranges::replace_if(label, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return label.empty() ? "environment" : label.substr(0, 60);
}

void say_pinned(const store::Published& published) {
  if (published.pin.empty()) return;
  report::note(
      std::format("Pinned as {0}, so `store gc` keeps it until `envship store unpin --name {0}`", published.pin));
}

std::string summary_of(const store::Published& published) {
  return (published.uploaded == 0 ? "nothing" : human_size(published.uploaded_bytes)) + " uploaded";
}

}  // namespace envship::pipeline
