#include "pipeline/deliver.hpp"

#include "base/hash.hpp"
#include "base/report.hpp"
#include "cache/cache.hpp"
#include "output/bundles.hpp"
#include "output/tar_gz.hpp"
#include "pipeline/containerise.hpp"
#include "store/publish.hpp"

namespace envship::steps {
namespace {

using spark::Manager;

constexpr std::array file_list_keys{"spark.files", "spark.archives", "spark.submit.pyFiles", "spark.jars"};

std::string chosen_store(const Context& context) {
  const Options& options = context.options;
  if (!options.store.empty() || !options.env.contains("://")) return options.store;
  // That this machine can read a folder does not mean that the nodes can.
  const bool usable = !options.env.starts_with("file:") || needs_store(context.cluster());
  return usable ? store::split_published_uri(options.env).first : "";
}

/// Nodes read a folder in place, so Spark need not copy its layers.
bool is_shared_folder(const Context& context) {
  return store::likely_uri(chosen_store(context)).starts_with("file:") && context.options.store_url.empty();
}

fs::path boot_archive(const fs::path& launcher) {
  const std::string name = launcher.filename();
  return cache::item_for(key_of("boot archive", name), name + ".tar.gz", [&](const fs::path& made) {
    output::join_runs(
        std::array{output::deflate_items({Item::with_text(name, read_file(launcher), Kind::executable)}, {})},
        Fd::create(made));
  });
}

fs::path readable_copy(const fs::path& file) {
  const fs::path copy = cache::scratch().fresh() / file.filename();
  make_folders(copy.parent_path());
  copy_file_to(file, copy);
  chmod(copy.c_str(), 0644);
  return copy;
}

void add_volume(spark::Settings& settings, std::string_view volume, const spark::Properties& properties) {
  for (const auto* role : {"driver", "executor"}) {
    for (const auto& [key, value] : properties)
      settings.values[std::format("spark.kubernetes.{}.volumes.{}.{}", role, volume, key)] = value;
  }
}

class Shipper {
 public:
  Shipper(Context& context, const spark::Cluster& cluster, const Prepared& prepared)
      : context_(context),
        options_(context.options),
        cluster_(cluster),
        prepared_(prepared),
        manifest_(prepared.bundle.manifest),
        store_(chosen_store(context)),
        shipped_{.submission = context.options.submission} {}

  Shipped ship() {
    if (!options_.image_base.empty()) {
      as_image();
    } else if (needs_store(cluster_)) {
      wholly_through_store();
    } else if (cluster_.manager == Manager::yarn ||
               (!store_.empty() && cluster_.manager != Manager::local && cluster_.manager != Manager::connect)) {
      layers_through_store();
    } else {
      from_this_machine();
    }
    if (cluster_.driver_is_here() && artifact().local_launcher.empty())
      artifact().local_launcher = prepared_.local_launcher(folder_);
    spark::Settings settings = plan(cluster_, artifact());
    place_node_cache(settings);
    if (!options_.mount.empty() && cluster_.manager == Manager::kubernetes)
      add_volume(settings, "emptyDir.envship-mount", {{"mount.path", std::string(image::job_folder)}});
    shipped_.submission.apply(settings);
    return std::move(shipped_);
  }

 private:
  spark::Artifact& artifact() { return shipped_.artifact; }

  [[nodiscard]] fs::path launcher() const {
    return output::sealed_launcher({.manifest = manifest_, .folder = folder_});
  }

  void from_this_machine() {
    artifact().launcher = artifact().local_launcher = prepared_.local_launcher();
    for (const auto& layer : manifest_.all_layers()) artifact().layers.push_back(prepared_.layer_file(layer));
  }

  /// The launcher and the job's layer go with the submission, so nothing in the store has to be trusted.
  void layers_through_store() {
    bundle::Manifest environment = manifest_;
    environment.job.clear();
    const std::string root = locate_store();
    publish(environment, {});
    if (folder_.empty()) {
      for (const auto& layer : environment.layers) artifact().layers.push_back(root + "/" + store::layer_name(layer));
    }
    for (const auto& layer : manifest_.job) artifact().layers.push_back(prepared_.layer_file(layer));
    artifact().launcher = launcher();
  }

  void wholly_through_store() {
    const std::string root = locate_store();
    std::vector<fs::path> files;
    const auto stored = [&](const fs::path& file) {
      return root + "/" + net::escape_path(store::file_name(files.emplace_back(file)));
    };
    artifact().launcher = stored(launcher());
    if (!folder_.empty()) {
      artifact().installed = net::path_in_url(artifact().launcher);
    } else {
      if (needs_boot_archive(cluster_)) artifact().boot_archive = stored(boot_archive(launcher()));
      for (const auto& layer : manifest_.all_layers())
        artifact().layers.push_back(root + "/" + store::layer_name(layer));
    }
    // To Spark on Kubernetes a file: URI is on this machine, and a local: one is in the pod.
    const bool in_pods = !folder_.empty() && cluster_.manager == Manager::kubernetes;
    store_users_files([&](const fs::path& file) {
      return in_pods ? replace_all(stored(file), "file://", "local://") : stored(file);
    });
    publish(manifest_, files);
  }

  void store_users_files(const std::function<std::string(const fs::path&)>& stored) {
    spark::Submission& submission = shipped_.submission;
    const auto reachable = [&](const std::string& entry) {
      if (entry.contains(":/") && !entry.starts_with("file:")) return entry;
      const auto [location, alias] = cut(entry, "#");
      const fs::path file = location.starts_with("file:") ? net::path_in_url(location) : full_path(location);
      if (!fs::is_regular_file(file))
        throw Error("{} does not exist on this machine", file).hint("write a path on the cluster as local://PATH");
      return stored(file) + (alias.empty() ? "" : "#" + alias);
    };
    // The script is in the job's layer too, so it has no privacy to keep.
    if (const auto job = context_.job()) submission.job = readable_copy(*job);
    if (!submission.job.empty()) submission.job = reachable(submission.job);
    for (const auto* key : file_list_keys) {
      const Strings entries = split(submission.get(key), ",");
      if (!entries.empty())
        submission.set(key, join(entries | std::views::transform(reachable) | std::ranges::to<Strings>(), ","));
    }
  }

  /// The store as the nodes see it.
  std::string locate_store() {
    if (!options_.dry_run)
      shipped_.submission.apply({.values = settings_unless_given(context_.store(store_).spark_settings())});
    const std::string root = context_.store_uri(store_);
    if (is_shared_folder(context_)) folder_ = net::path_in_url(root) / "layers";
    return options_.store_url.empty() ? root : std::string(trim(options_.store_url, "/"));
  }

  [[nodiscard]] spark::Properties settings_unless_given(spark::Properties settings) const {
    std::erase_if(settings, [&](const auto& setting) { return !options_.submission.get(setting.first).empty(); });
    return settings;
  }

  void publish(const bundle::Manifest& manifest, const std::vector<fs::path>& files) {
    if (options_.dry_run) return;
    const bool already_there =
        store_ == prepared_.origin_store && files.empty() && options_.env.contains(manifest.id());
    try {
      const auto published = store::publish(
          context_.store(store_), manifest, [&](const auto& layer) { return prepared_.file_to_publish(layer); }, files);
      shipped_.published = published.uri;
      shipped_.uploaded = published.uploaded;
      shipped_.uploaded_bytes = published.uploaded_bytes;
    } catch (const Error&) {
      // Publishing again only renews the lease, which a user who may just read the store cannot do.
      if (!already_there) throw;
    }
  }

  void as_image() {
    shipped_.published = options_.image_repository;
    if (!options_.dry_run) {
      output::Statistics statistics;
      const std::string tag =
          std::format("{}:envship-{:.16}", options_.image_repository, key_of(manifest_.id(), options_.image_base));
      const image::Pushed pushed = containerise(context_, prepared_.built, options_.image_base, tag, statistics);
      shipped_.published = pushed.reference;
      shipped_.uploaded = pushed.pushed_layers;
      shipped_.uploaded_bytes = pushed.pushed_bytes;
    }
    artifact().installed = image::python_in_image();
    shipped_.submission.set("spark.kubernetes.container.image", shipped_.published);
    for (const auto* key : {"spark.kubernetes.driver.container.image", "spark.kubernetes.executor.container.image"}) {
      if (!shipped_.submission.get(key).empty()) shipped_.submission.set(key, shipped_.published);
    }
    if (cluster_.cluster_mode && context_.job())
      shipped_.submission.job = std::format("local://{}/{}", image::job_folder, context_.job()->filename());
  }

  void place_node_cache(spark::Settings& settings) const {
    std::string folder =
        options_.node_cache.empty() ? variable("ENVSHIP_NODE_CACHE").value_or("") : options_.node_cache;
    if (cluster_.manager == Manager::kubernetes && !options_.node_cache_volume.empty()) {
      folder = "/var/cache/envship";
      const std::string& volume = options_.node_cache_volume;
      const bool on_host = volume.starts_with('/');
      add_volume(settings, on_host ? "hostPath.envship-cache" : "persistentVolumeClaim.envship-cache",
                 {{"mount.path", folder}, {on_host ? "options.path" : "options.claimName", volume}});
    }
    if (!folder.empty() && options_.submission.get("spark.executorEnv.ENVSHIP_NODE_CACHE").empty())
      pass_variable(settings, cluster_, "ENVSHIP_NODE_CACHE", full_path(folder));
  }

  Context& context_;
  const Options& options_;
  const spark::Cluster& cluster_;
  const Prepared& prepared_;
  const bundle::Manifest& manifest_;
  std::string store_;
  std::string folder_;
  Shipped shipped_;
};

}  // namespace

void require_shippable(const Context& context, const spark::Cluster& cluster) {
  const Options& options = context.options;
  const bool as_image = !options.image_base.empty();
  require_possible(cluster, as_image || (needs_store(cluster) && is_shared_folder(context)));
  require_scala(options.submission, cluster.spark,
                context.found_spark && !cluster.submitted_elsewhere ? context.found_spark->scala : Version());
  // The Connect server that this mode starts takes the workers' Python from a variable of the driver's JVM.
  if (lower(options.submission.get("spark.api.mode")) == "connect" && cluster.manager != Manager::local &&
      cluster.manager != Manager::connect) {
    throw Error("with spark.api.mode=connect, Spark would not run the shipped Python on the executors")
        .hint("use --conf spark.api.mode=classic, or --remote with a Spark Connect server");
  }
  if (cluster.submitted_elsewhere && std::ranges::contains(options.submission.other_flags(), "--keytab"))
    report::warn("--keytab serves only to publish; the platform that submits the job needs its own");
  if (as_image && cluster.manager != Manager::kubernetes)
    throw Error("--image-base is for Kubernetes").hint("use --master k8s://URL");
  if (as_image && options.image_repository.empty())
    throw Error("--image-base needs a place to push to")
        .hint("give --image-repository, or set image-repository in the profile");
  if (!as_image && needs_store(cluster) && chosen_store(context).empty()) {
    throw Error("this cluster cannot fetch files from your machine")
        .hint("name a place that both can reach with --store: hdfs://, s3://, or a shared folder");
  }
  if (cluster.manager == Manager::mesos && cluster.cluster_mode && !is_shared_folder(context) &&
      !starts_with_any(options.store_url.empty() ? chosen_store(context) : options.store_url, {"http", "hdfs", "s3"})) {
    throw Error("Mesos cannot fetch from {}", chosen_store(context))
        .hint("give the store's HTTP address with --store-url");
  }
  if (cluster.driver_is_here() && context.target.arch != host_arch()) {
    throw Error("the driver would run on this {} machine, and the environment is for {}", host_arch(),
                context.target.arch)
        .hint("use --deploy-mode cluster");
  }
}

Shipped ship(Context& context, const spark::Cluster& cluster, const Prepared& prepared) {
  return report::timed("ship", [&] { return Shipper(context, cluster, prepared).ship(); });
}

}  // namespace envship::steps
