#include "project/place.hpp"

#include "describe/formats.hpp"

namespace envship::project {
namespace {

using Paths = std::vector<fs::path>;

bool has_project_file(const fs::path& folder) {
  return std::ranges::any_of(list_folder(folder),
                             [](const fs::path& file) { return describe::marks_project(file.filename().native()); });
}

/// People type commands in these wherever their project is.
bool is_nobodys_project(const fs::path& folder, const config::Surroundings& here) {
  return !folder.has_relative_path() || folder == here.variables.get("HOME").value_or("/");
}

/// Whether the command was typed in `folder` or above it, and within the same repository.
bool was_typed_around(const fs::path& folder, const config::Surroundings& here) {
  return std::ranges::contains(enclosing_folders(folder), here.working_folder) &&
         !is_nobodys_project(here.working_folder, here);
}

fs::path root_around(const fs::path& start, const config::Surroundings& here) {
  for (const fs::path& folder : enclosing_folders(start)) {
    if (has_project_file(folder)) return fs::canonical(folder);
  }
  // Whoever types `envship submit jobs/etl.py` stands in their project, whether or not it lists its packages.
  return fs::canonical(was_typed_around(start, here) ? here.working_folder : start);
}

/// The folder from which the outermost package around `start` is imported.
fs::path package_parent(const fs::path& start) {
  const Paths folders = enclosing_folders(start);
  const auto parent =
      std::ranges::find_if(folders, [](const fs::path& folder) { return !fs::exists(folder / "__init__.py"); });
  return parent == folders.end() ? folders.back() : *parent;
}

fs::path common_ancestor(const Paths& folders) {
  fs::path top = folders.front();
  for (const fs::path& folder : folders) {
    while (!is_inside(folder, top)) top = top.parent_path();
  }
  return top;
}

/// Those of the folders that exist under the top, each once.
Strings inner_folders(const Place& place, const Paths& folders) {
  Strings result;
  for (const fs::path& folder : folders) {
    const auto inner = place.inner(folder);
    if (inner && !std::ranges::contains(result, *inner) && is_folder(folder)) result.push_back(*inner);
  }
  return result;
}

Paths python_path(const config::Surroundings& here, const Paths& project) {
  Paths entries;
  for (const auto& entry : split(here.variables.get("PYTHONPATH").value_or(""), ":")) {
    const fs::path folder = fs::weakly_canonical(here.working_folder / entry);
    // Spark's own modules and an environment's may be there too, and belong to no project wherever they lie.
    const bool is_installed = fs::exists(folder / "pyspark") || folder.native().contains("/site-packages");
    if (!is_installed && std::ranges::any_of(project, [&](const fs::path& part) { return is_inside(folder, part); }))
      entries.push_back(full_path(folder));
  }
  return entries;
}

}  // namespace

std::string joined(std::string_view folder, std::string_view name) {
  std::string path(folder);
  if (!folder.empty() && !name.empty()) path += '/';
  return path.append(name);
}

bool is_under(std::string_view path, std::string_view folder) {
  return folder.empty() || (path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/'));
}

std::string_view name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::optional<std::string> Place::inner(const fs::path& path) const {
  const fs::path full = full_path(path);
  if (!is_inside(full, top)) return std::nullopt;
  return full == top ? "" : full.lexically_relative(top).native();
}

Place locate(const config::Code& code, config::Surroundings here) {
  if (!code.notebook_folder.empty()) here.working_folder = fs::canonical(code.notebook_folder);
  const fs::path& typed_in = here.working_folder;
  const fs::path named_folder = code.script ? code.script->parent_path() : typed_in;
  const fs::path real_folder = code.script ? fs::canonical(*code.script).parent_path() : typed_in;
  Paths roots{root_around(real_folder, here)};
  if (named_folder != real_folder) roots.push_back(root_around(named_folder, here));

  Paths last{package_parent(real_folder)};
  for (const fs::path& root : roots) last.append_range(Paths{root, root / "src"});
  last.push_back(fs::canonical(named_folder));
  const auto holds_typed = [&](const fs::path& root) { return is_inside(typed_in, root); };
  if (std::ranges::any_of(roots, holds_typed) || was_typed_around(roots.back(), here)) last.push_back(typed_in);
  Paths spanned = last;
  if (is_inside(roots.back(), typed_in) && typed_in.has_relative_path()) spanned.push_back(typed_in);
  Paths first{real_folder};
  first.append_range(python_path(here, last));

  Place place{.top = common_ancestor(spanned)};
  place.roots = inner_folders(place, roots);
  if (code.script) place.script = place.inner(fs::canonical(*code.script)).value();
  place.job_folder = place.inner(fs::canonical(named_folder)).value();
  if (std::ranges::contains(spanned, typed_in)) place.working_folder = place.inner(typed_in);
  place.first_roots = inner_folders(place, first);
  place.last_roots = inner_folders(place, last);
  std::erase_if(place.last_roots, [&](const auto& root) { return std::ranges::contains(place.first_roots, root); });
  return place;
}

}  // namespace envship::project
