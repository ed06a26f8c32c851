#include "describe/lock.hpp"

namespace envship::describe {
namespace {

LockedPackage parse_entry(const Json& entry) {
  using enum LockedPackage::From;
  LockedPackage package{.name = entry.at("name"), .version = entry.value("version", ""), .entry = entry};
  if (entry.contains("archive")) package.from = archive;
  if (entry.contains("vcs")) package.from = repository;
  if (entry.contains("directory")) {
    package.from = folder;
    package.folder = entry["directory"].value("path", "");
  }
  return package;
}

}  // namespace

LockedPackages parse_entries(const Json& entries) {
  return entries | std::views::transform(parse_entry) | std::ranges::to<LockedPackages>();
}

Json entries_of(const LockedPackages& packages) {
  return packages | std::views::transform(&LockedPackage::entry) | std::ranges::to<Json::array_t>();
}

}  // namespace envship::describe
