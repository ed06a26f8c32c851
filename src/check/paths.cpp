// Paths in the job's code that name files which stay behind.
#include <set>

#include "check/check.hpp"
#include "project/left_behind.hpp"

namespace envship::check {
namespace {

using project::Mention;
using project::Project;

/// A path starts from the working folder or, by way of `__file__`, from the module's folder or one above it.
std::vector<fs::path> starts_for(const project::Place& place, const Mention& path) {
  std::vector<fs::path> starts;
  if (place.working_folder) starts.push_back(place.on_disk(*place.working_folder));
  for (std::string_view folder = path.file; !folder.empty();)
    starts.push_back(place.on_disk(folder = bundle::parent_of(folder)));
  return starts;
}

/// The files of this machine that the path may name. None if one reading of it finds something that travels.
std::vector<fs::path> stranded_files(const Project& project, const Mention& path) {
  const auto travels = [&](const fs::path& file) {
    const auto inner = project.place.inner(file);
    return inner && (project.has(*inner) || project.has_files_in(*inner));
  };
  std::vector<fs::path> stranded;
  for (const fs::path& start : starts_for(project.place, path)) {
    auto matches = expand_glob(start / path.text);
    if (matches.empty()) continue;
    // Of the files that a computed name may stand for, each counts by itself.
    if (std::erase_if(matches, travels) > 0 && matches.empty()) return {};
    if (stranded.empty()) stranded = std::move(matches);
  }
  return stranded;
}

Finding left_behind(const Project& project, const Mention& path, const fs::path& file) {
  const auto inner = project.place.inner(file);
  if (!inner) {
    return {Severity::warning, path.where(),
            std::format("names {}, which is outside the project, and so not on the nodes", path.text),
            "move or link it into the project, or read it from storage"};
  }
  const project::Reason reason = why_it_stays(project, *inner);
  // Of a computed name, the pattern sends every file that it may stand for.
  const std::string named = project::name_of(path.text).contains('*')
                                ? project::joined(bundle::parent_of(*inner), project::name_of(path.text))
                                : *inner;
  const std::string typed =
      shell_quote(as_typed(project.place, reason == project::Reason::private_key ? *inner : named));
  return {Severity::warning, path.where(), std::format("names {}, which stays behind: {}", typed, explain(reason)),
          std::format("{}pass --include {}", reason == project::Reason::untracked ? "`git add` it, or " : "", typed)};
}

void add_untracked_package_data(const Project& project, std::set<fs::path>& reported, Findings& findings) {
  for (const std::string& package : project.scan.top_level) {
    const auto& left = project.choice.left_behind;
    for (auto file = left.lower_bound(package + "/"); file != left.end() && project::is_under(file->first, package);
         ++file) {
      if (why_it_stays(project, file->first) != project::Reason::untracked ||
          reported.contains(project.place.on_disk(file->first)))
        continue;
      const std::string typed = shell_quote(as_typed(project.place, file->first));
      findings.push_back(
          {Severity::warning, typed, "is in a package that the job imports, and stays behind: git does not track it",
           std::format("`git add` it, or pass --include {}; if the job has no use for it, have git ignore it", typed)});
      break;
    }
  }
}

}  // namespace

Findings check_paths(const Subject& subject) {
  if (subject.project == nullptr || subject.nodes_see_checkout) return {};
  const Project& project = *subject.project;
  Findings findings;
  std::set<fs::path> reported;
  for (const project::NamedPath& path : project.scan.paths) {
    if (path.text.starts_with('/')) {
      // Any other absolute path may well be on the cluster's file system.
      const auto inner = project.place.inner(path.text);
      if (inner && project.has(*inner) && reported.insert(path.text).second)
        findings.push_back({Severity::warning, path.where(),
                            std::format("names {}, which has another path on the nodes", path.text),
                            "write it as " + as_typed(project.place, *inner)});
      continue;
    }
    // Spark sends these itself, to the folder that relative paths start from.
    if (!path.has_computed_start && std::ranges::contains(subject.sent_files, path.text)) continue;
    const auto files = stranded_files(project, path);
    if (!files.empty() && reported.insert(full_path(files.front())).second)
      findings.push_back(left_behind(project, path, files.front()));
  }
  add_untracked_package_data(project, reported, findings);
  return findings;
}

}  // namespace envship::check
