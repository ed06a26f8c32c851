#include "base/hash.hpp"
#include "base/report.hpp"
#include "cache/cache.hpp"
#include "describe/conda_file.hpp"
#include "environment/from_cluster.hpp"
#include "installed/activation.hpp"
#include "installed/packed.hpp"
#include "installed/prefix.hpp"
#include "installed/records.hpp"
#include "resolve/conda_export.hpp"
#include "resolve/micromamba.hpp"
#include "resolve/python_choice.hpp"
#include "resolve/resolve.hpp"

namespace envship::resolve {
namespace {

using describe::conda_name_in;

void refuse_problems(const Strings& problems) {
  if (problems.empty()) return;
  throw Error("some requirements cannot be met here\n{}", join(problems, "\n"))
      .hint(
          "correct those lines; if they were exported on another machine, `conda env export --from-history` "
          "and `pip list --format=freeze` export portably");
}

/// Compiling and resolving run Python here, which an interpreter for another processor cannot do.
Environment with_host_python(Environment environment) {
  if (environment.python.host.empty()) environment.python.host = host_interpreter(environment.python.version);
  return environment;
}

/// Reading the records costs time, so only a lock gets them.
Strings conda_addresses(const fs::path& prefix, const Request& request) {
  Strings addresses;
  if (!request.lock_only) return addresses;
  for (const fs::path& file : installed::conda_record_files(prefix))
    addresses.push_back(installed::read_conda_record(file).url);
  return addresses;
}

/// An interpreter, and the packages of `--with conda:NAME`.
CondaRequest interpreter_request(const std::string& python, const Order& order) {
  CondaRequest conda{.specs = interpreter_specs(python),
                     .platform = order.request.target.platform,
                     .upgrade = order.request.upgrade && !order.source.is_installed()};
  conda.specs.append_range(order.request.with_conda);
  return conda;
}

void add_conda_packages(Environment& environment, const Order& order) {
  CondaRequest conda = interpreter_request(environment.python.version.series().str(), order);
  conda.platform.arch = environment.arch;
  const Environment added = installed::read_cached_prefix(create_conda_prefix(conda));
  for (const Package& package : added.packages) {
    const auto is_same = [&](const Package& own) { return own.info.name == package.info.name; };
    if (std::ranges::none_of(environment.packages, is_same))
      environment.packages.insert(environment.packages.begin(), package);
  }
  environment.variables.insert_range(added.variables);
}

Resolved create_interpreter(const Order& order) {
  const Request& request = order.request;
  const describe::Requirements& requirements = order.description.requirements;
  if (request.python.contains('/'))
    return adopt(installed::read_interpreter(full_path(request.python), installed::SitePackages::left_out), order);
  refuse_problems(requirements.problems);
  const std::string python = choose_python(order);
  const bool is_bare = request.with_conda.empty();
  CondaRequest conda = interpreter_request(python, order);
  if (is_bare) conda.platform.glibc = {2, 17};  // So that one interpreter serves every target.
  fs::path prefix;
  try {
    prefix = create_conda_prefix(conda);
  } catch (const Unsolvable&) {
    if (!is_bare) throw;
    throw Error("conda-forge has no Python {} for {}", python, conda.platform.arch)
        .hint("choose another, such as --python 3.12");
  }
  Resolved base{with_host_python(installed::read_cached_prefix(prefix))};
  if (is_bare) {
    // conda adds pip and its needs to every Python. Jobs do without, and a lock could not account for them.
    std::erase_if(base.environment.packages, [](const Package& package) { return !package.info.provides.empty(); });
  } else {
    base.lock.conda_packages = conda_addresses(prefix, request);
  }
  base.environment.name = "environment";
  base.environment.variables.erase("CONDA_PREFIX");
  return base;
}

Resolved create_from_pex(Order order) {
  const installed::Pex pex = installed::open_pex(order.source.path);
  SparkNeeds& spark = order.request.spark;
  // Its native wheels are for one Python, whatever Spark would prefer.
  if (!pex.python.empty()) spark.preferred_python = spark.oldest_python = spark.newest_python = pex.python;
  Resolved base = create_interpreter(order);
  installed::add_pex(base.environment, pex);
  return base;
}

Strings completed_specs(const Order& order) {
  const Request& request = order.request;
  Strings specs = order.description.conda->specs;
  const auto has = [&](std::string_view name) { return std::ranges::contains(specs, name, conda_name_in); };
  if (request.for_cluster)
    std::erase_if(specs, [](const auto& spec) { return comes_from_cluster(conda_name_in(spec)); });
  const bool names_version =
      std::ranges::any_of(specs, [](const auto& spec) { return conda_name_in(spec) == "python" && spec.size() > 6; });
  if (!names_version || !request.python.empty()) specs.push_back("python=" + choose_python(order));
  if (!has("libstdcxx-ng") && !has("libstdcxx")) specs.emplace_back("libstdcxx-ng");
  specs.append_range(request.with_conda);
  for (const std::string& constraint : request.spark.constraints) {
    if (const auto unpinned = std::ranges::find(specs, name_in(constraint)); unpinned != specs.end())
      *unpinned = constraint;
  }
  return specs;
}

void say_left_out(const Strings& foreign) {
  if (!foreign.empty()) report::warn("leaving out what exists only on another system: " + join(foreign, ", "));
}

fs::path create_described_prefix(const Order& order) {
  const describe::CondaPackages& conda = *order.description.conda;
  refuse_problems(order.description.requirements.problems);
  const CondaRequest request{.specs = conda.is_explicit ? conda.specs : completed_specs(order),
                             .channels = conda.channels,
                             .is_explicit = conda.is_explicit,
                             .platform = order.request.target.platform,
                             .upgrade = order.request.upgrade};
  Strings foreign = order.description.requirements.foreign;
  // A solve that fails takes seconds, so it is not repeated.
  const std::string lacks_builds = key_of("lacks builds", key_for(request));
  if (!conda.is_from_another_system && (request.upgrade || !cache::recall(lacks_builds))) {
    try {
      const fs::path prefix = create_conda_prefix(request);
      say_left_out(foreign);
      return prefix;
    } catch (const Unsolvable& failure) {
      if (!lacks_pinned_build(request, failure)) throw;
      cache::remember(lacks_builds, true);
    }
  }
  const CondaRequest portable = with_versions_only(request, foreign);
  say_left_out(foreign);
  return create_conda_prefix(portable);
}

Resolved create_from_conda_file(const Order& order) {
  const describe::CondaPackages& conda = *order.description.conda;
  const fs::path prefix = create_described_prefix(order);
  Environment environment = with_host_python(installed::read_cached_prefix(prefix));
  Resolved base = conda.is_explicit ? adopt(std::move(environment), order) : Resolved{std::move(environment)};
  base.environment.name = conda.name;
  base.lock = {.conda_packages = conda_addresses(prefix, order.request), .variables = conda.variables};
  std::ranges::for_each(installed::remove_secrets(base.lock.variables), report::warn);
  for (const auto& [name, value] : base.lock.variables) {
    base.environment.variables[name] =
        replace_all(replace_all(value, "${CONDA_PREFIX}", "$CONDA_PREFIX"), "$CONDA_PREFIX", bundle::placeholder);
  }
  return base;
}

}  // namespace

Resolved adopt(Environment existing, const Order& order) {
  const auto& [source, description, request, file] = order;
  refuse_problems(description.requirements.problems);
  const Version python = existing.python.version;
  if (const auto asked = requested_version(request); asked && Version(*asked).series() != python.series()) {
    throw Error("{} has Python {}, not {}", source.str(), python.str(), *asked)
        .hint("leave out --python, or build from requirements");
  }
  if (request.target.chosen && existing.arch != request.target.platform.arch) {
    throw Error("{} holds binaries for {}, such as {}, and the target is {}", source.str(), existing.arch,
                existing.python.executable, request.target.platform.arch)
        .hint("build from requirements or an environment.yml, which are resolved for the target");
  }
  Resolved base{with_host_python(std::move(existing))};
  if (source.kind == describe::Source::Kind::prefix) base.lock.conda_packages = conda_addresses(source.path, request);
  if (!request.user_site.empty()) installed::add_user_site(base.environment, request.user_site);
  if (!request.with_conda.empty()) add_conda_packages(base.environment, order);
  return base;
}

Resolved obtain_base(const Order& order) {
  if (!order.description.conda) say_left_out(order.description.requirements.foreign);
  using enum describe::Source::Kind;
  const fs::path& path = order.source.path;
  switch (order.source.kind) {
    case prefix: return adopt(installed::read_prefix(path), order);
    case interpreter: return adopt(installed::read_interpreter(path, installed::SitePackages::included), order);
    case archive: return adopt(installed::read_archive(path, host_interpreter), order);
    case pex: return create_from_pex(order);
    case node_python: throw Error("this needs an environment of its own").hint("name one with --env");
    default: return order.description.conda ? create_from_conda_file(order) : create_interpreter(order);
  }
}

}  // namespace envship::resolve
