#include "project/left_behind.hpp"

namespace envship::project {
namespace {

void add_what_stays(const Project& project, const std::string& folder,
                    std::vector<std::pair<std::string, Reason>>& all) {
  for (const fs::path& entry : list_folder(project.place.on_disk(folder))) {
    const std::string path = joined(folder, entry.filename().native());
    if (project.has(path) || one_of(name_of(path), {".git", "__pycache__"})) continue;
    if (is_folder(entry) && list_folder(entry).empty()) continue;
    const Reason reason = why_it_stays(project, path);
    // These are said of single files, and the user will want to know which.
    const bool has_details = reason == Reason::private_key || reason == Reason::large || reason == Reason::notebook;
    if (is_folder(entry) && (project.has_files_in(path) || has_details)) {
      add_what_stays(project, path, all);
    } else {
      all.emplace_back(is_folder(entry) ? path + "/" : path, reason);
    }
  }
}

}  // namespace

Reason why_it_stays(const Project& project, const std::string& path) {
  const Place& place = project.place;
  const auto& left = project.choice.left_behind;
  const auto root = std::ranges::find_if(place.roots, [&](const std::string& one) { return is_under(path, one); });
  const std::string as_file = is_folder(place.on_disk(path)) ? path + "/file" : path;
  if (root != place.roots.end()) {
    if (const auto reason = PathRules(place).against(as_file, *root)) return *reason;
  }
  for (std::string_view above = path; !above.empty(); above = bundle::parent_of(above)) {
    if (const auto known = left.find(above); known != left.end()) return known->second;
  }
  if (const auto inside = left.lower_bound(path + "/"); inside != left.end() && is_under(inside->first, path))
    return inside->second;
  if (root == place.roots.end()) return Reason::outside_root;
  return project.choice.is_in_git ? Reason::ignored : Reason::not_imported;
}

std::vector<std::pair<std::string, Reason>> all_that_stays(const Project& project) {
  std::vector<std::pair<std::string, Reason>> all;
  for (const auto& root : project.place.roots) add_what_stays(project, root, all);
  return all;
}

std::optional<std::string> find_named(const Place& place, const std::string& name) {
  // A root may be the home folder, or hold a table of a million files.
  constexpr std::size_t most_folders = 20'000;
  PathRules rules(place);
  Strings folders = place.roots;
  for (std::size_t next = 0; next < std::min(folders.size(), most_folders); ++next) {
    const std::string folder = folders[next];
    std::error_code unlistable;
    for (const fs::directory_entry& entry : fs::directory_iterator(place.on_disk(folder), unlistable)) {
      const std::string path = joined(folder, entry.path().filename().native());
      const bool holds_more = entry.is_directory(unlistable);
      if (holds_more && rules.against(path + "/file", folder)) continue;
      if (name_of(path) == (holds_more ? name : name + ".py")) return path;
      if (holds_more && !entry.is_symlink(unlistable)) folders.push_back(path);
    }
  }
  return std::nullopt;
}

std::string as_typed(const Place& place, const std::string& path) {
  return place.on_disk(path).lexically_relative(place.on_disk(place.working_folder.value_or(place.roots.front())));
}

}  // namespace envship::project
