#include "describe/lock_check.hpp"

#include "environment/from_cluster.hpp"

namespace envship::describe {
namespace {

/// What a package asks for under one extra, on every platform.
Strings needs_of_extra(const PackageInfo& package, const std::string& extra) {
  Strings needs;
  for (const std::string& line : package.depends) {
    const auto [requirement, marker] = cut(line, ";");
    const Strings words = split(marker, " ='\"");
    const bool is_another = name_in(requirement) != package.name && !comes_from_cluster(name_in(requirement));
    if (is_another && words.size() == 2 && words[0] == "extra" && normal_name(words[1]) == normal_name(extra))
      needs.push_back(name_in(requirement));
  }
  return needs;
}

}  // namespace

Strings lines_to_meet(const Requirements& requirements, const std::map<std::string, std::string>& installed) {
  Strings lines = requirements.left_to_uv;
  for (const auto& line : requirements.wanted) lines.push_back(line.text);
  for (const auto& line : requirements.constraints) {
    if (installed.contains(name_in(line.text))) lines.push_back(line.text);
  }
  return lines;
}

std::optional<std::string> first_unmet(const Strings& requirements, const LockedPackages& locked,
                                       std::span<const Package> installed) {
  std::map<std::string, std::string> versions;
  for (const LockedPackage& package : locked) versions[package.name] = package.version;
  const auto is_met = [&](const std::string& line) {
    if (contains_any(line, {";", "@", "/"})) return true;
    const auto version = versions.find(name_in(line));
    if (version == versions.end()) return false;
    const std::string specifiers = line.substr(std::min(line.find_first_of("<>=!~"), line.size()));
    if (!version->second.empty() && !Version(version->second).satisfies(trim(specifiers, ") "))) return false;
    const auto package =
        std::ranges::find(installed, "wheel:" + version->first, [](const Package& one) { return one.info.id(); });
    if (package == installed.end()) return true;
    return std::ranges::all_of(split(cut(cut(line, "[").second, "]").first, ","), [&](const std::string& extra) {
      return std::ranges::all_of(needs_of_extra(package->info, extra),
                                 [&](const auto& name) { return versions.contains(name); });
    });
  };
  const auto unmet = std::ranges::find_if_not(requirements, is_met);
  return unmet == requirements.end() ? std::nullopt : std::optional(*unmet);
}

}  // namespace envship::describe
