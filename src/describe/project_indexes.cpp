#include "describe/project_indexes.hpp"

#include "base/error.hpp"

namespace envship::describe {

const Index* ProjectIndexes::home_of(const std::string& package) const {
  const auto first = [&](const auto& suits) -> const Index* {
    const auto found = std::ranges::find_if(list, suits);
    return found == list.end() ? nullptr : &*found;
  };
  if (const auto home = homes.find(package); home != homes.end()) {
    const Index* named = first([&](const Index& index) { return lower(index.name) == lower(home->second); });
    if (named != nullptr || lower(home->second) == "pypi") return named;
    throw Error("{} is to come from the index `{}`, which the project does not declare", package, home->second)
        .hint("declare that source, or correct its name");
  }
  const auto matches = [&](const Strings& patterns) {
    return std::ranges::any_of(patterns, [&](const auto& pattern) { return matches_glob(package, pattern); });
  };
  if (const Index* only = first([&](const Index& index) { return matches(index.only_source_of); })) return only;
  if (first([&](const Index& index) { return matches(index.never_source_of); }) == nullptr) return nullptr;
  if (const Index* other = first([&](const Index& index) { return !matches(index.never_source_of); })) return other;
  throw Error("every index of the project excludes {}", package).hint("correct `exclude_packages`");
}

}  // namespace envship::describe
