#include "project/patterns.hpp"

#include "base/report.hpp"
#include "base/walk.hpp"

namespace envship::project {
namespace {

bool has_wildcard(std::string_view pattern) { return pattern.find_first_of("*?[") != std::string_view::npos; }

Strings near_bases(const Place& place) { return {place.job_folder, place.working_folder.value_or(place.job_folder)}; }

std::vector<fs::path> matches_from(const Place& place, const Strings& bases, const std::string& pattern) {
  std::vector<fs::path> matches;
  for (const auto& base : bases) matches.append_range(expand_glob(place.on_disk(base) / expand_home(pattern)));
  return matches;
}

std::vector<Inclusion> expand(const Place& place, const std::string& pattern) {
  auto matches = matches_from(place, near_bases(place), pattern);
  if (matches.empty()) matches = matches_from(place, place.roots, pattern);
  std::vector<Inclusion> inside;
  for (const fs::path& match : matches) {
    // The top has its links followed, and an absolute pattern may not.
    const auto path =
        place.inner(match).or_else([&] { return place.inner(fs::canonical(match.parent_path()) / match.filename()); });
    if (path) inside.push_back({*path, !has_wildcard(pattern)});
  }
  if (!matches.empty() && inside.empty()) {
    throw Error("--include {} is not inside the project, {}", pattern, place.top)
        .hint("move or link it there, or use Spark's --files");
  }
  return inside;
}

bool covers(const std::string& glob, const std::string& path) {
  return matches_glob(path, glob) || matches_glob(path, glob + "/*");
}

/// As in a .gitignore, a bare name stands for that name in any folder.
Strings globs_for(const Place& place, std::string pattern) {
  while (pattern.size() > 1 && pattern.ends_with('/')) pattern.pop_back();
  if (pattern.starts_with("**/")) return {pattern.substr(3), "*/" + pattern.substr(3)};
  if (!pattern.contains('/') && pattern != "." && pattern != "..") return {pattern, "*/" + pattern};
  Strings bases = near_bases(place);
  bases.append_range(place.roots);
  Strings globs;
  for (const auto& base : bases) {
    const auto glob = place.inner(place.on_disk(base) / expand_home(replace_all(pattern, "/**/", "/*")));
    if (glob) globs.push_back(glob->empty() ? "*" : *glob);
  }
  return globs;
}

Strings exclusion_globs(const Place& place, const std::string& pattern) {
  const Strings globs = globs_for(place, pattern);
  if (globs.empty())
    throw Error("--exclude {} is not inside the project, {}", pattern, place.top)
        .hint("give a path in it, or a name such as '*.csv'");
  // A slip here would send what the user meant to keep.
  const auto exists = [&](const std::string& glob) { return stamp_of(place.on_disk(glob)) != 0; };
  if (std::ranges::none_of(globs, has_wildcard) && std::ranges::none_of(globs, exists))
    report::warn(std::format("--exclude {} matches nothing in the project", pattern));
  return globs;
}

}  // namespace

std::vector<Inclusion> inclusions(const Place& place, const config::Code& code) {
  std::vector<Inclusion> all;
  for (const auto& pattern : code.include) {
    const auto found = expand(place, pattern);
    if (found.empty()) {
      throw Error("--include {} matches nothing in {}", pattern, place.on_disk(place.roots.front()))
          .hint("give a path or a glob, from this folder or from the project's root");
    }
    all.append_range(found);
  }
  return all;
}

Exclusions::Exclusions(const Place& place, const config::Code& code) {
  for (const auto& pattern : code.exclude) globs_.append_range(exclusion_globs(place, pattern));
  for (const auto& pattern : code.bring_back) exceptions_.append_range(globs_for(place, pattern));
}

bool Exclusions::cover(const std::string& path) const {
  const auto covers_it = [&](const std::string& glob) { return covers(glob, path); };
  return std::ranges::any_of(globs_, covers_it) && std::ranges::none_of(exceptions_, covers_it);
}

Exclusions Exclusions::within(const Inclusion& inclusion) const {
  Exclusions narrower = *this;
  if (inclusion.is_spelled_out)
    std::erase_if(narrower.globs_,
                  [&](const std::string& glob) { return glob != inclusion.path && covers(glob, inclusion.path); });
  return narrower;
}

}  // namespace envship::project
