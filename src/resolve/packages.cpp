#include "base/report.hpp"
#include "environment/from_cluster.hpp"
#include "environment/overlaps.hpp"
#include "resolve/locks.hpp"
#include "resolve/models.hpp"
#include "resolve/resolve.hpp"
#include "resolve/system_libraries.hpp"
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
  // A lock needs no files, but only a build tells what a folder asks for.
  LockedPackages wanted = packages;
  std::erase_if(wanted, [&](const LockedPackage& package) { return request.lock_only && package.folder.empty(); });
  resolved.environment.packages.append_range(install_wheels(wanted, uv, resolved.environment.python));
}

void add_locked_wheels(Resolved& resolved, const describe::Description& description, const Request& request) {
  if (!description.lock && description.wheels.empty()) return;
  const Uv uv(description.requirements, resolved.environment.python, request);
  if (!description.lock) return add_wheels(resolved, uv.without_left_out(description.wheels), uv, request);
  const describe::LockFile& lock = *description.lock;
  add_wheels(resolved, lock.syntax == describe::LockFile::Syntax::uv ? uv.export_lock(lock) : uv.select(lock.path), uv,
             request);
}

/// uv refuses an extra or a group that its lock lacks. That is for the comparison with the file to find.
void keep_locked_parts(describe::Choices& choices, const Order& order) {
  const auto is_unlocked = [&](const std::string& part) {
    return !std::ranges::contains(order.description.locked_parts, normal_name(part));
  };
  std::erase_if(choices.extras, is_unlocked);
  std::erase_if(choices.groups, is_unlocked);
}

/// Installs the order's lock, and returns what is still to be resolved: little or nothing, unless the lock is behind.
Requirements use_lock(Resolved& resolved, Order& order) {
  const Resolved base = resolved;
  Request of_lock = order.request;
  if (order.file && order.source.is(describe::uv_lock_format)) keep_locked_parts(of_lock.choices, order);
  add_locked_wheels(resolved, order.description, of_lock);
  const LockState state = judge_lock(order, resolved);
  if (state == LockState::current) return order.description.requirements;
  order.request.locked = entries_of(order.description.pins.empty() ? resolved.lock.wheels : order.description.pins);
  if (state == LockState::has_too_much) resolved = base;
  // Only the file can say whether these are still to come from where they did.
  for (const LockedPackage& package : auto(resolved.lock.wheels)) {
    if (package.from == LockedPackage::From::index) continue;
    resolved.environment.remove_distribution(package.name);
    std::erase_if(resolved.lock.wheels, [&](const LockedPackage& old) { return old.name == package.name; });
  }
  return describe_source(order.source.unlocked(), order.request.choices).requirements;
}

/// A prefix does not record where its wheels came from, so a lock of it looks their versions up in the indexes.
void pin_installed_wheels(Environment& environment, Requirements& requirements, const fs::path& prefix) {
  const auto is_wheel = [](const Package& package) { return package.info.origin == "wheel"; };
  for (const Package& package : environment.packages | std::views::filter(is_wheel))
    requirements.add(package.info.name + "==" + package.info.version, prefix, prefix);
  std::erase_if(environment.packages, is_wheel);
}

Versions present_in(const Resolved& resolved) {
  Versions present = resolved.environment.distributions();
  for (const LockedPackage& package : resolved.lock.wheels) present.emplace(package.name, package.version);
  return present;
}

/// pyspark imports these only when a job calls for them, so projects seldom list them.
void require_arrow(Requirements& requirements, const Resolved& resolved, const Order& order) {
  const SparkNeeds& spark = order.request.spark;
  Strings needed = spark.arrow_packages;
  if (!spark.needs_setuptools_from.empty() && resolved.environment.python.version >= spark.needs_setuptools_from)
    needed.emplace_back("setuptools");
  for (const auto& line : requirements.wanted) std::erase(needed, name_in(line.text));
  for (const auto& name : present_in(resolved) | std::views::keys) std::erase(needed, name);
  for (const std::string& name : order.request.must_be_locked ? needed : Strings()) {
    if (!std::ranges::contains(order.description.pins, name, &LockedPackage::name)) {
      throw Error("the job's pandas or Arrow calls need {}, which {} does not have", name, order.source.str())
          .hint("add it to the project's dependencies, and lock again");
    }
  }
  for (const auto& name : needed) requirements.add(name, "the job's use of Arrow", {});
  if (!needed.empty())
    report::note(std::format("Adding {}, which the job's pandas or Arrow calls need", join(needed, " and ")));
}

void require_tool(Requirements& requirements, const Resolved& resolved, const std::string& tool) {
  if (present_in(resolved).contains(tool) || std::ranges::contains(requirements.asked(), tool, name_in)) return;
  requirements.add(tool, "the command", {});
  report::note(std::format("Adding {}, which the command needs", tool));
}

/// What is installed, and then whatever else a lock that is behind had, such as a repository's commit.
Json preferences(const describe::LockedPackages& installed, const Json& locked) {
  Json entries = entries_of(installed);
  for (const Json& entry : locked) {
    if (!std::ranges::contains(installed, entry.value("name", ""), &LockedPackage::name)) entries.push_back(entry);
  }
  return entries;
}

void add_required_wheels(Resolved& resolved, const Requirements& requirements, Request request) {
  if (requirements.empty()) return;
  const Versions present = present_in(resolved);
  request.locked = preferences(resolved.lock.wheels, request.locked);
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

/// Those of the file's own lines, and not of the command line's.
Strings names_asked(const Order& order, Strings asked, const Resolved& resolved) {
  std::set<std::string> names;
  if (!order.request.choices.extras.empty() || !order.request.choices.groups.empty()) return {};
  const auto own =
      std::ranges::find(resolved.lock.wheels, order.description.requirements.folder, &LockedPackage::folder);
  for (const Package& package : resolved.environment.packages) {
    if (own != resolved.lock.wheels.end() && package.info.name == own->name) asked.append_range(package.info.depends);
  }
  for (const std::string& line : asked) {
    if (!line.contains("extra") && !cut(line, "@").first.contains('/')) names.insert(name_in(line));
  }
  for (const std::string& line : order.request.choices.with) names.erase(name_in(line));
  return {std::from_range, names};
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

/// What only the whole set of packages shows.
void make_whole(Resolved& resolved, const Order& order) {
  const Request& request = order.request;
  const bool is_as_installed = order.source.is_installed() && resolved.lock.wheels.empty() &&
                               request.with_conda.empty() && request.user_site.empty();
  if (is_as_installed && order.source.is_finished()) return;
  const std::size_t before = resolved.environment.packages.size();
  if (!request.modules_only && order.source.kind != describe::Source::Kind::node_python)
    add_system_libraries(resolved.environment, request.target.platform, request.without);
  // One folder cannot have held a path twice.
  if (!is_as_installed || resolved.environment.packages.size() > before ||
      order.source.kind == describe::Source::Kind::pex)
    settle_overlaps(resolved.environment);
}

}  // namespace

Resolved add_packages(Resolved base, Order order, const JobNeeds& job) {
  Resolved resolved = std::move(base);
  const Request& request = order.request;
  order.request.target.platform.arch =
      resolved.environment.arch;  // With no --target, an installed environment decides.
  Requirements requirements = use_lock(resolved, order);
  const Strings asked = requirements.asked();
  resolved.lock.indexes_digest = requirements.indexes_digest();
  if (request.lock_only && order.source.kind == describe::Source::Kind::prefix)
    pin_installed_wheels(resolved.environment, requirements, order.source.path);
  if (job.arrow) require_arrow(requirements, resolved, order);
  for (const std::string& tool : job.tools) require_tool(requirements, resolved, tool);
  add_required_wheels(resolved, requirements, request);
  if (request.lock_only) resolved.lock.asked = names_asked(order, asked, resolved);

  for (const auto& name : request.without) resolved.environment.remove_distribution(name);
  if (request.for_cluster) leave_out_cluster_packages(resolved.environment, requirements);
  add_models(resolved, order);
  if (!request.lock_only) make_whole(resolved, order);
  return resolved;
}

}  // namespace envship::resolve
