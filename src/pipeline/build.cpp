#include "pipeline/build.hpp"

#include "base/parallel.hpp"
#include "base/report.hpp"
#include "cache/cache.hpp"
#include "output/bundles.hpp"
#include "pipeline/own_package.hpp"
#include "store/publish.hpp"

namespace envship::steps {
namespace {

using Source = source::Origin::Kind;

/// Against the script, so that a strict umask alone does not lock out nodes that run as another user.
bool has_private_file(const source::Job& job) {
  const auto is_closed = [](const File& file) {
    return !file.source.empty() && store::is_closed_to_others(Fd(file.source));
  };
  return !job.script.empty() && !store::is_closed_to_others(Fd(job.script)) &&
         std::ranges::any_of(job.code.files(), is_closed);
}

/// Gives the layer a name that no other user's has, nor the one that is made once the file is shared.
Package with_owner(const Package& code) {
  std::vector<File> files(std::from_range, code.files());
  files.push_back(File::with_text(".envship-owner", net::hadoop_user()));
  return Package::of(code.info, std::move(files));
}

}  // namespace

source::Origin choose_origin(const Context& context) {
  const Options& options = context.options;
  const source::Origin origin = options.conda_name.empty() ? source::find_origin(options.env, context.job())
                                                           : source::find_conda_name(options.conda_name);
  report::note("Using " + origin.describe());
  return origin;
}

bool is_finished(const source::Origin& origin) {
  return origin.kind == Source::bundle || origin.kind == Source::published;
}

LocalBundle open_finished(Context& context, const source::Origin& origin) {
  if (origin.kind == Source::bundle) return source::open_bundle(origin.path);
  const auto [uri, id] = store::split_published_uri(origin.path);
  LocalBundle local{.manifest = store::fetch_manifest(context.store(uri), id)};
  local.places.resize(local.manifest.all_layers().size());
  return local;
}

source::Built build_environment(Context& context, const source::Origin& origin, const source::Request& request) {
  if (!is_finished(origin)) return source::build(origin, request);
  LocalBundle local = open_finished(context, origin);
  if (origin.kind == Source::published) {
    store::Store& home = context.store(store::split_published_uri(origin.path).first);
    const auto layers = local.manifest.all_layers();
    concurrent_for(layers.size(), 8, [&](std::size_t i) { local.places[i] = {store::fetch_layer(home, layers[i])}; });
  }
  source::Built built = source::build(source::read_bundle(local), origin, request);
  if (!built.job && !local.manifest.job.empty()) built.job = source::read_job_layer(local);
  return built;
}

Prepared::Prepared(Context& context, const source::Origin& origin, bool for_cluster, bool extracted)
    : context_(context) {
  source::Request request = context.request(for_cluster);
  const auto is_conda = [](const std::string& package) { return package.starts_with("conda:"); };
  has_files = !is_finished(origin) || extracted || context.options.selection.slim ||
              std::ranges::any_of(request.with, is_conda);
  if (origin.kind == Source::published) origin_store = store::split_published_uri(origin.path).first;
  if (!has_files) bundle = open_finished(context, origin);
  if (origin.kind == Source::node_python && request.with.empty()) {
    has_files = has_interpreter = false;
    bundle.manifest = {
        .python = request.cluster.preferred_python, .executable = "python3", .arch = request.target.arch};
    request.cluster = {};
  }
  built = has_files ? build_environment(context, origin, request)
                    : source::build(source::outline_of(bundle.manifest), origin, request);
  if (context.ships_envship) add_own_package(built.environment);

  report::timed("bundle", [&] {
    if (has_files) {
      bundle = output::build_bundle(built.environment, context.options.selection, statistics);
    } else {
      output::amend_bundle(
          bundle, built.environment,
          [&](std::size_t i) { return bundle::LayerPlace{layer_file(bundle.manifest.layers[i])}; }, statistics);
    }
    if (!built.job) return;
    job_is_private_ = request.mount.empty() && has_private_file(*built.job);
    output::set_job(bundle, job_is_private_ ? with_owner(built.job->code) : built.job->code, built.environment.python);
  });
  if (request.mount.empty() || !request.job) return;
  bundle.manifest.variables["ENVSHIP_JOB_FOLDER"] = request.job->parent_path().lexically_relative(request.mount);
  bundle.manifest.variables["ENVSHIP_LINK_INTO"] =
      context.cluster().manager == spark::Manager::kubernetes ? ".:/app/mount" : ".";
}

fs::path Prepared::layer_file(const bundle::LayerRef& layer) const {
  const auto layers = bundle.manifest.all_layers();
  const auto& place =
      bundle.places.at(std::ranges::find(layers, layer.sha256, &bundle::LayerRef::sha256) - layers.begin());
  return place.file.empty() ? store::fetch_layer(context_.store(origin_store), layer)
                            : output::layer_in_cache(place, layer);
}

fs::path Prepared::file_to_publish(const bundle::LayerRef& layer) const {
  if (!job_is_private_ || layer.sha256 != bundle.manifest.job.front().sha256) return layer_file(layer);
  const fs::path copy = cache::scratch().fresh();
  bundle::Layer({layer_file(layer)}, layer).copy_to(Fd::create(copy, 0600), 0);
  return copy;
}

void Prepared::verify_layers() const {
  for (const auto& layer : bundle.manifest.all_layers()) bundle::Layer({layer_file(layer)}, layer).verify();
}

fs::path Prepared::local_launcher(const std::string& folder) const {
  const auto layers = bundle.manifest.all_layers();
  if (!has_files) concurrent_for(layers.size(), 8, [&](std::size_t i) { std::ignore = layer_file(layers[i]); });
  return output::sealed_launcher({.manifest = bundle.manifest, .folder = folder});
}

check::Subject subject_of(const Context& context, const source::Built& built) {
  const spark::Submission& submission = context.options.submission;
  check::Subject subject{built.environment, built.job ? &*built.job : nullptr, context.target,
                         context.options.selection, context.spark_version};
  if (const auto spark = context.spark_at_hand()) subject.python_path = spark->python_path();
  for (const auto& file : split(submission.get("spark.submit.pyFiles"), ",")) {
    const fs::path path = full_path(file.starts_with("file:") ? net::path_in_url(file) : fs::path(file));
    subject.has_unseen_code = subject.has_unseen_code || !fs::exists(path);
    subject.python_path.push_back(path.extension() == ".py" ? path.parent_path() : path);
  }
  for (const auto* key :
       {"spark.jars", "spark.jars.packages", "spark.executorEnv.PYTHONPATH", "spark.yarn.dist.pyFiles"}) {
    subject.has_unseen_code = subject.has_unseen_code || !submission.get(key).empty();
  }
  return subject;
}

check::Findings check_prepared(const Context& context, const Prepared& prepared, bool runs_here) {
  const check::Subject subject = subject_of(context, prepared.built);
  // A published environment is not downloaded only to be checked.
  std::function<fs::path()> launcher;
  if (prepared.has_files || prepared.origin_store.empty() || runs_here)
    launcher = [&] { return prepared.local_launcher(); };
  return report::timed("check", [&] {
    try {
      return prepared.has_files ? check::check_all(subject, launcher)
                                : check::check_finished(subject, prepared.bundle.manifest.glibc, launcher);
    } catch (const Error&) {
      prepared.verify_layers();  // If that is why the environment did not start, it can be mended.
      throw;
    }
  });
}

void enforce_checks(const Context& context, const Prepared& prepared, bool runs_here) {
  // Of a finished bundle, only the job is new. The nodes' own Python is not at hand to check it with.
  const bool has_news = prepared.has_files || (prepared.built.job && prepared.has_interpreter);
  if (has_news && !context.options.no_check) enforce(check_prepared(context, prepared, runs_here));
}

void enforce(const check::Findings& findings) {
  Strings errors;
  for (const check::Finding& finding : findings) {
    const std::string text = std::format("{} {}\nfix: {}", finding.file, finding.message, finding.fix);
    if (finding.severity == check::Severity::error) errors.push_back(replace_all(text, "\n", "\n  "));
    if (finding.severity == check::Severity::warning) report::warn(text);
  }
  if (!errors.empty())
    throw Error("this would fail on the cluster\n{}", join(errors, "\n")).hint("--no-check goes ahead all the same");
}

std::string describe(const output::Statistics& statistics, std::uint64_t packed_size) {
  return std::format("{}, {} ({} unpacked), {} reused", count_of(statistics.packages, "package"),
                     human_size(packed_size), human_size(statistics.summary.size), statistics.reused);
}

}  // namespace envship::steps
