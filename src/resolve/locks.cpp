#include "resolve/locks.hpp"

#include "base/report.hpp"
#include "base/secrets.hpp"
#include "describe/source_tree.hpp"
#include "environment/from_cluster.hpp"
#include "resolve/lock_check.hpp"
#include "resolve/machine_limits.hpp"
#include "resolve/python_choice.hpp"

namespace envship::resolve {
namespace {

using describe::Description;
using describe::Source;

void say_behind(const Source& lock, const Request& request, const std::string& how) {
  const std::string fact = std::format("{} {}", lock.unlocked().str(), how);
  if (request.must_be_locked) throw Error("{}", fact).hint("lock again, and commit {}", lock.str());
  report::warn(fact + "; resolving that now, until you lock again");
}

void say_unmet(const Source& lock, const Request& request, const std::string& line) {
  say_behind(lock, request, std::format("asks for {}, which {} does not have", line, lock.str()));
}

const Package* built_from(const Resolved& locked, const describe::LockedPackage& package) {
  return package.folder.empty() ? nullptr : locked.environment.find("wheel:" + package.name);
}

/// A name that the lock was made for, and that the project or one of its local packages no longer asks for.
std::optional<std::string> first_dropped(const Order& order, const Resolved& locked) {
  if (order.file->requirements.includes_remote_file()) return std::nullopt;
  const fs::path folder = order.source.locks.parent_path();
  const std::string project = order.description.locked_for.contains("") ? "" : describe::SourceTree(folder).name();
  std::map<std::string, Strings> asked{{project, order.file->requirements.asked()}};
  for (const describe::LockedPackage& package : locked.lock.wheels) {
    if (const Package* built = built_from(locked, package))
      asked[package.folder == folder ? project : package.name].append_range(built->info.depends);
  }
  for (const auto& [asker, names] : order.description.locked_for) {
    for (const std::string& name : asked.contains(asker) ? names : Strings()) {
      if (!std::ranges::contains(asked[asker], name, name_in)) return name;
    }
  }
  return std::nullopt;
}

/// The same version on another index may be other code.
bool has_other_indexes(const Description& lock, const describe::Requirements& file) {
  if (!lock.indexes_digest.empty()) return lock.indexes_digest != file.indexes_digest();
  const describe::ProjectIndexes& declared = file.uv_indexes.list.empty() ? file.indexes : file.uv_indexes;
  return !declared.list.empty() && std::ranges::any_of(lock.locked_indexes, [&](const auto& locked) {
    const auto serves_it = [&](const describe::Index& index) {
      return index.url.empty() ||
             trim(without_credentials(index.url), "/") == trim(without_credentials(locked.second), "/");
    };
    if (const describe::Index* home = declared.home_of(locked.first)) return !serves_it(*home);
    return std::ranges::none_of(declared.list, serves_it);
  });
}

/// What rules a lock out before anything is installed: the Python, and conda's packages.
std::optional<std::string> first_unmet_below_wheels(const Description& file, const Description& lock) {
  if (file.conda && lock.conda && lock.conda->is_explicit) return first_unmet(*file.conda, *lock.conda);
  const std::string& required = file.requirements.requires_python;
  const bool has_python = required.empty() || allows_some_python(required + "," + lock.requirements.requires_python);
  return has_python || !allows_some_python(required) ? std::nullopt : std::optional("Python " + required);
}

/// envship's own lock has no pyspark, which `pack` keeps, and may have been made without these extras.
bool was_never_meant_to_cover(const Order& order, const Description& file) {
  const Source& source = order.source;
  const Request& request = order.request;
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
  Order order{source, describe_source(source, request.choices), request};
  if (!source.locks.empty() && fs::exists(source.locks)) {
    request.choices.with.clear();
    const Description& file = order.file.emplace(describe_source(source.unlocked(), request.choices));
    // A Python that `envship lock --python` chose may differ from the one that is only usual.
    if (const auto unmet = file.requirements.python_is_only_usual && source.is(describe::pylock_format)
                               ? std::nullopt
                               : first_unmet_below_wheels(file, order.description)) {
      say_unmet(source, request, *unmet);
      order.request.locked = entries_of(order.description.wheels);
      return order_from(source.unlocked(), std::move(order.request));
    }
    if (source.is(describe::uv_lock_format))
      order.description.requirements.requires_python += "," + file.requirements.requires_python;
  }
  std::ranges::for_each(order.description.requirements.warnings, report::warn);
  return order;
}

LockState judge_lock(const Order& order, const Resolved& locked) {
  const auto& [source, description, request, behind_it] = order;
  if (!behind_it || (behind_it->conda && !description.conda)) return LockState::current;  // It has only the wheels.
  const Description& file = *behind_it;
  if (const auto dropped = first_dropped(order, locked)) {
    say_behind(source, request, std::format("no longer asks for {}, which {} has", *dropped, source.str()));
    return LockState::has_too_much;
  }
  if (has_other_indexes(description, file.requirements)) {
    say_behind(source, request, std::format("names other indexes than {} was made from", source.str()));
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
