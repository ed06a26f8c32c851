#include "base/report.hpp"
#include "describe/lock_check.hpp"
#include "environment/from_cluster.hpp"
#include "resolve/resolve.hpp"
#include "resolve/wheels.hpp"

namespace envship::resolve {
namespace {

using describe::LockedPackage;
using describe::LockedPackages;
using describe::Requirements;
using Versions = std::map<std::string, std::string>;

void add_wheels(Resolved& resolved, const LockedPackages& packages, const Uv& uv, const Request& request) {
  for (const LockedPackage& package : packages) {
    resolved.environment.remove_distribution(package.name);
    std::erase_if(resolved.lock.wheels, [&](const LockedPackage& old) { return old.name == package.name; });
    resolved.lock.wheels.push_back(package);
  }
  if (!request.lock_only)
    resolved.environment.packages.append_range(install_wheels(packages, uv, resolved.environment.python));
}

void add_locked_wheels(Resolved& resolved, const describe::Description& description, const Request& request) {
  if (!description.lock) return;
  const auto& [syntax, path] = *description.lock;
  const Uv uv(description.requirements, resolved.environment.python, request);
  add_wheels(resolved, syntax == describe::LockFile::Syntax::uv ? uv.export_lock(path) : uv.select(path), uv, request);
}

/// A prefix does not record where its wheels came from, so a lock of it looks their versions up in the indexes.
void pin_installed_wheels(Environment& environment, Requirements& requirements, const fs::path& prefix) {
  const auto is_wheel = [](const Package& package) { return package.info.origin == "wheel"; };
  for (const Package& package : environment.packages | std::views::filter(is_wheel))
    requirements.add(package.info.name + "==" + package.info.version, prefix, prefix);
  std::erase_if(environment.packages, is_wheel);
}

/// People edit the file and forget to lock again. The file is then obeyed, and locked versions stay where they can.
bool lock_is_behind(const Resolved& resolved, const describe::Source& lock, const Request& request) {
  const describe::Source file = lock.unlocked();
  if (lock.locks.empty() || !fs::exists(file.path)) return false;
  describe::Choices choices = request.choices;
  choices.with.clear();
  const describe::Description current = read(file, choices);
  if (current.conda) return false;  // The lock has only its wheels, which says nothing about the rest.
  Strings lines = describe::lines_to_meet(current.requirements, resolved.environment.distributions());
  std::erase_if(lines, [&](const std::string& line) { return std::ranges::contains(request.without, name_in(line)); });
  const bool names_spark = std::erase_if(lines, [](const auto& line) { return comes_from_cluster(name_in(line)); }) > 0;
  // envship's own lock has no pyspark, which `pack` keeps, and may have been made without these extras.
  const bool wants_more = (names_spark && !request.for_cluster) || !choices.extras.empty() || !choices.groups.empty();
  if (wants_more && lock.is(describe::pylock_format) && file.is(describe::pyproject_format)) return true;
  const auto unmet = describe::first_unmet(lines, resolved.lock.wheels, resolved.environment.packages);
  if (unmet) {
    report::warn(std::format("{} asks for {}, which {} does not have; resolving that now, until you lock again",
                             file.str(), *unmet, lock.str()));
  }
  return unmet.has_value();
}

Versions present_in(const Resolved& resolved) {
  Versions present = resolved.environment.distributions();
  for (const LockedPackage& package : resolved.lock.wheels) present.emplace(package.name, package.version);
  return present;
}

/// pyspark imports these only when a job calls for them, so projects seldom list them.
void require_arrow(Requirements& requirements, const Resolved& resolved, const SparkNeeds& spark) {
  Strings needed = spark.arrow_packages;
  if (!spark.needs_setuptools_from.empty() && resolved.environment.python.version >= spark.needs_setuptools_from)
    needed.emplace_back("setuptools");
  for (const auto& line : requirements.wanted) std::erase(needed, name_in(line.text));
  for (const auto& name : present_in(resolved) | std::views::keys) std::erase(needed, name);
  for (const auto& name : needed) requirements.add(name, "the job's use of Arrow", {});
  if (!needed.empty())
    report::note(std::format("Adding {}, which the job's pandas or Arrow calls need", join(needed, " and ")));
}

void add_required_wheels(Resolved& resolved, const Requirements& requirements, Request request) {
  if (requirements.empty()) return;
  const Versions present = present_in(resolved);
  if (!resolved.lock.wheels.empty()) request.locked = entries_of(resolved.lock.wheels);
  // What is installed already has been chosen, whatever the cluster would prefer.
  std::erase_if(request.spark.constraints, [&](const std::string& line) { return present.contains(name_in(line)); });
  const Uv uv(requirements, resolved.environment.python, request);
  LockedPackages missing = uv.resolve(present);
  std::erase_if(missing, [&](const LockedPackage& package) {
    // An archive or a commit may hold other code under the same version.
    const bool version_says_all =
        package.from != LockedPackage::From::archive && package.from != LockedPackage::From::repository;
    return version_says_all && present.contains(package.name) && present.at(package.name) == package.version;
  });
  add_wheels(resolved, missing, uv, request);
}

void leave_out_cluster_packages(Environment& environment, const Requirements& requirements) {
  const auto asks = [](const auto& line) { return comes_from_cluster(name_in(line.text)); };
  const auto needs = [](const Package& package) {
    return std::ranges::any_of(package.info.depends, [](const auto& line) {
      return comes_from_cluster(name_in(line)) && !line.contains("extra");
    });
  };
  bool expected = std::ranges::any_of(requirements.wanted, asks) || std::ranges::any_of(environment.packages, needs);
  for (const std::string_view name : cluster_packages) expected |= environment.remove_distribution(std::string(name));
  if (expected) report::note("Leaving out pyspark and py4j: the cluster's own are used");
}

}  // namespace

Resolved add_packages(Resolved base, const Order& order, const JobNeeds& job) {
  Resolved resolved = std::move(base);
  Request request = order.request;
  request.target.platform.arch = resolved.environment.arch;  // With no --target, an installed environment decides.
  add_locked_wheels(resolved, order.description, request);

  Requirements requirements = lock_is_behind(resolved, order.source, request)
                                  ? read(order.source.unlocked(), request.choices).requirements
                                  : order.description.requirements;
  if (request.lock_only && order.source.kind == describe::Source::Kind::prefix)
    pin_installed_wheels(resolved.environment, requirements, order.source.path);
  if (job.arrow) require_arrow(requirements, resolved, request.spark);
  add_required_wheels(resolved, requirements, request);

  for (const auto& name : request.without) resolved.environment.remove_distribution(name);
  if (request.for_cluster) leave_out_cluster_packages(resolved.environment, requirements);
  return resolved;
}

}  // namespace envship::resolve
