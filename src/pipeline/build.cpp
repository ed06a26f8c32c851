#include "pipeline/build.hpp"

#include "base/parallel.hpp"
#include "base/report.hpp"
#include "cluster/backends.hpp"
#include "installed/packed.hpp"
#include "spark/compatibility.hpp"
#include "store/publish.hpp"

namespace envship::pipeline {
namespace {

using describe::Source;

resolve::SparkNeeds spark_needs(const config::Config& config, const Goal& goal) {
  const spark::Compatibility spark = spark::compatibility_of(config.cluster.spark);
  const Target& target = config.target;
  resolve::SparkNeeds needs{.preferred_python = target.python.empty() ? spark.preferred_python : target.python,
                            .oldest_python = spark.oldest_python,
                            .newest_python = spark.newest_python,
                            .arrow_packages = {"pandas", "pyarrow"},
                            .needs_setuptools_from = spark.needs_setuptools_from};
  // An artifact that is packed for no Spark in particular gets what its requirements say, and nothing else.
  if (goal.for_cluster || config.cluster.spark_was_named) {
    needs.constraints = spark.constraints;
    needs.pyspark_versions = spark::likely_versions(config.cluster.spark, config.cluster.pyspark_pin);
  } else {
    needs.oldest_python = {3, 7};
  }
  if (!goal.python_on_nodes.empty())
    needs.preferred_python = needs.oldest_python = needs.newest_python = goal.python_on_nodes;
  return needs;
}

void say_which_spark(const config::Cluster& cluster) {
  if (!spark::meets_pin(cluster.spark, cluster.pyspark_pin)) {
    report::warn(std::format("the project asks for pyspark{}, and the job gets that of Spark {}, which runs it",
                             cluster.pyspark_pin, cluster.spark.str()));
  } else if (cluster.spark_is_assumed) {
    report::note(std::format("Assuming Spark {} on the cluster; --spark-version names another", cluster.spark.str()));
  }
}

LocalBundle download_finished(Stores& stores, const Source& source) {
  LocalBundle local = open_finished(stores, source);
  if (source.kind != Source::Kind::published) return local;
  store::Store& home = stores.open(store::split_published_uri(source.path).first);
  const auto layers = local.manifest.all_layers();
  concurrent_for(layers.size(), 8, [&](std::size_t i) { local.places[i] = {store::fetch_layer(home, layers[i])}; });
  return local;
}

std::optional<project::Project> project_for(const config::Config& config, const Interpreter& python, HasProject base) {
  using enum config::Code::Ships;
  const config::Code& code = config.code;
  if (code.ships == nothing || (code.ships == project_if_none && base == HasProject::yes)) return std::nullopt;
  return code.mount.empty() ? project::read_project(code, config.here, python)
                            : project::whole_folder(code.mount, code.script);
}

/// A project with a build system is installed too, for its metadata and for whatever its build makes.
void prefer_checkout(project::Project& project, const resolve::Resolved& resolved) {
  for (const describe::LockedPackage& locked : resolved.lock.wheels) {
    if (locked.folder.empty() || !project.place.inner(fs::weakly_canonical(locked.folder))) continue;
    const Package* installed = resolved.environment.find("wheel:" + locked.name);
    if (installed != nullptr && installed->files) prefer_checkout_to(project, *installed, resolved.environment.python);
  }
}

std::vector<fs::path> paths_in(const resolve::Order& order) {
  const describe::Requirements& requirements = order.description.requirements;
  std::vector<fs::path> paths{order.source.path, order.source.locks};
  paths.append_range(requirements.local_paths);
  paths.append_range(requirements.files | std::views::keys | std::views::keys);
  return paths;
}

}  // namespace

std::vector<fs::path> Built::inputs() const {
  std::vector<fs::path> paths = described_by;
  if (!project) return paths;
  for (const project::Chosen& file : project->choice.files) paths.push_back(project->place.on_disk(file.path));
  return paths;
}

Source default_source(const config::Config& config) {
  const auto& script = config.code.script;
  const Environ& variables = config.here.variables;
  if (!script) return describe::find_source(script, config.here.working_folder, variables);
  const Source beside_name = describe::find_source(script, script->parent_path(), variables);
  // A link may lie in a folder of links, far from the project that its script belongs to.
  if (beside_name.kind == Source::Kind::file || !fs::is_symlink(*script)) return beside_name;
  return describe::find_source(script, fs::canonical(*script).parent_path(), variables);
}

Source find_source(const config::Config& config) {
  const config::Packages& packages = config.packages;
  const Environ& variables = config.here.variables;
  if (!packages.conda_name.empty()) return describe::conda_source(packages.conda_name, variables);
  if (packages.env.empty()) return default_source(config);
  const Source named = describe::named_source(packages.env, variables);
  return packages.locked ? with_its_file(named) : named;
}

void announce(const Source& source, const config::Config& config) {
  report::note("Using " + (config.release ? "the release " + summary_of(config.release->record) : source.str()));
  const bool has_parts = source.is_installed() || (source.format != nullptr && source.format->has_extras_and_groups);
  if (!has_parts && !(config.packages.extras.empty() && config.packages.groups.empty()))
    report::warn(std::format("ignoring --extra and --group: {} has neither", source.str()));
}

Source choose_source(const config::Config& config) {
  const Source source = find_source(config);
  announce(source, config);
  return source;
}

describe::Choices choices_of(const config::Config& config) {
  const config::Packages& packages = config.packages;
  return {.with = packages.wheels,
          .extras = packages.extras,
          .groups = packages.groups,
          .platform = config.target.platform,
          .working_folder = config.here.working_folder,
          .variables = config.here.variables};
}

resolve::Order order_for(const config::Config& config, const Source& source, const Goal& goal) {
  const config::Packages& packages = config.packages;
  describe::Choices choices = choices_of(config);
  if (goal.for_cluster) choices.with.append_range(cluster::kind_of(config.cluster.master).driver_packages);
  if (goal.for_cluster && !goal.lock_only) say_which_spark(config.cluster);
  return resolve::order_from(source, {.choices = choices,
                                      .python = packages.python,
                                      .user_site = packages.user_site,
                                      .with_conda = packages.conda,
                                      .with_models = packages.models,
                                      .without = packages.without,
                                      .target = config.target,
                                      .spark = spark_needs(config, goal),
                                      .upgrade = packages.upgrade,
                                      .for_cluster = goal.for_cluster,
                                      .lock_only = goal.lock_only,
                                      .modules_only = goal.modules_only,
                                      .must_be_locked = packages.locked,
                                      .locked_models = goal.earlier_models,
                                      .locked = goal.earlier_lock});
}

std::optional<output::ProjectFiles> project_files(const Built& built, output::Format format) {
  return built.project.transform([&](const project::Project& project) -> output::ProjectFiles {
    return {format == output::Format::py_files ? project.as_modules() : project.layer_files(),
            project.layout.job_folder};
  });
}

LocalBundle open_finished(Stores& stores, const Source& source) {
  if (source.kind == Source::Kind::bundle) return installed::open_bundle(source.path);
  const auto [uri, id] = store::split_published_uri(source.path);
  LocalBundle local{.manifest = store::fetch_manifest(stores.open(uri), id)};
  local.places.resize(local.manifest.all_layers().size());
  return local;
}

Built build_on(resolve::Resolved base, const config::Config& config, const resolve::Order& order,
               HasProject has_project) {
  auto project = report::timed("project", [&] { return project_for(config, base.environment.python, has_project); });
  const resolve::JobNeeds needs{.arrow = project && project->scan.uses_arrow, .tools = config.packages.tools};
  resolve::Resolved resolved = report::timed("packages", [&] { return add_packages(std::move(base), order, needs); });
  if (project) prefer_checkout(*project, resolved);
  return {std::move(resolved.environment), std::move(resolved.lock), std::move(project), paths_in(order)};
}

Built build(const config::Config& config, Stores& stores, const Source& source, const Goal& goal) {
  const resolve::Order order = order_for(config, source, goal);
  if (!source.is_finished())
    return build_on(report::timed("interpreter", [&] { return obtain_base(order); }), config, order);
  const LocalBundle local = download_finished(stores, source);
  Built built = build_on(adopt(installed::read_bundle(local), order), config, order, has_project(local.manifest));
  if (!built.project && !local.manifest.job.empty())
    built.project = project::whole_folder(installed::extract_job_layer(local));
  if (config.release) built.project.value().entry = config.release->record.entry;
  return built;
}

}  // namespace envship::pipeline
