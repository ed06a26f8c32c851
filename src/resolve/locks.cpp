#include "resolve/locks.hpp"

#include "base/report.hpp"
#include "describe/source_tree.hpp"
#include "environment/from_cluster.hpp"
#include "resolve/lock_check.hpp"
#include "resolve/machine_limits.hpp"

namespace envship::resolve {
namespace {

using describe::Description;
using describe::Source;

/// The file that a lock stands for, without what the command line adds.
Description file_behind(const Source& lock, describe::Choices choices) {
  choices.with.clear();
  return describe_source(lock.unlocked(), choices);
}

void say_behind(const Source& lock, const Request& request, const std::string& how) {
  const std::string fact = std::format("{} {}", lock.unlocked().str(), how);
  if (request.must_be_locked) throw Error("{}", fact).hint("lock again, and commit {}", lock.str());
  report::warn(fact + "; resolving that now, until you lock again");
}

void say_unmet(const Source& lock, const Request& request, const std::string& line) {
  say_behind(lock, request, std::format("asks for {}, which {} does not have", line, lock.str()));
}

/// A name that the lock was made for, and that nothing asks for any more.
std::optional<std::string> first_dropped(const Order& order, const Description& file, const Resolved& locked) {
  const fs::path folder = order.source.locks.parent_path();
  const auto& known = order.description.locked_for;
  const auto names = known.contains("") ? known.find("") : known.find(describe::SourceTree(folder).name());
  if (names == known.end() || file.requirements.includes_remote_file()) return std::nullopt;
  Strings asked = file.requirements.asked();
  for (const describe::LockedPackage& package : locked.lock.wheels) {
    if (package.folder != folder) continue;
    const auto& packages = locked.environment.packages;
    const auto built =
        std::ranges::find(packages, "wheel:" + package.name, [](const Package& one) { return one.info.id(); });
    if (built == packages.end()) return std::nullopt;  // Only a build would tell.
    asked.append_range(built->info.depends);
  }
  for (const std::string& name : names->second) {
    if (!std::ranges::contains(asked, name, name_in)) return name;
  }
  return std::nullopt;
}

/// envship's own lock has no pyspark, which `pack` keeps, and may have been made without these extras.
bool was_never_meant_to_cover(const Order& order, const Description& file) {
  const auto& [source, description, request] = order;
  if (!source.is(describe::pylock_format) || !source.unlocked().is(describe::pyproject_format)) return false;
  const bool names_spark = std::ranges::any_of(file.requirements.asked(), comes_from_cluster, name_in);
  return (names_spark && !request.for_cluster) || !request.choices.extras.empty() || !request.choices.groups.empty();
}

void require_lock(const Source& source) {
  if (source.is_finished() || (source.format != nullptr && source.format->is_lock)) return;
  throw Error("--locked needs a lock, and there is none for {}", source.str())
      .hint("run `envship lock` or your own tool's command, and commit what it writes");
}

}  // namespace

Description describe_source(const Source& source, const describe::Choices& choices) {
  Description description = read(source, choices);
  add_machine_limits(description.requirements, choices.working_folder);
  return description;
}

Order order_from(const Source& source, Request request) {
  if (request.must_be_locked) require_lock(source);
  Description description = describe_source(source, request.choices);
  if (description.conda && description.conda->is_explicit && !source.locks.empty()) {
    if (const auto unmet = first_unmet(file_behind(source, request.choices).conda.value(), *description.conda)) {
      say_unmet(source, request, *unmet);
      request.locked = entries_of(description.wheels);
      return order_from(source.unlocked(), std::move(request));
    }
  }
  std::ranges::for_each(description.requirements.warnings, report::warn);
  return {source, std::move(description), std::move(request)};
}

LockState judge_lock(const Order& order, const Resolved& locked) {
  const auto& [source, description, request] = order;
  if (source.locks.empty() || !fs::exists(source.locks)) return LockState::current;
  Description file = file_behind(source, request.choices);
  if (file.conda && !description.conda) return LockState::current;  // The lock has only its wheels.
  if (const auto dropped = first_dropped(order, file, locked)) {
    say_behind(source, request, std::format("no longer asks for {}, which {} has", *dropped, source.str()));
    return LockState::has_too_much;
  }
  if (!request.must_be_locked && was_never_meant_to_cover(order, file)) return LockState::lacks_something;

  describe::LockedPackages packages = locked.lock.wheels;
  packages.append_range(description.pins);
  // Poetry's and PDM's locks leave the project itself out.
  if (!description.pins.empty()) packages.push_back(describe::locked_at("", "", source.locks.parent_path(), "", {}));
  Strings ignored = request.without;
  ignored.append_range(description.requirements.replaced);
  ignored.insert(ignored.end(), cluster_packages.begin(), cluster_packages.end());
  const auto unmet = first_unmet(file.requirements, packages, locked.environment, request.target.platform, ignored);
  if (!unmet) return LockState::current;
  say_unmet(source, request, *unmet);
  return LockState::lacks_something;
}

}  // namespace envship::resolve
