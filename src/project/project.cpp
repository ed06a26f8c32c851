#include "project/project.hpp"

#include "base/hash.hpp"
#include "base/report.hpp"
#include "cache/cache.hpp"
#include "project/module_finder.hpp"

namespace envship::project {
namespace {

constexpr std::string_view runtime_module =
#include "project/runtime.py.inc"
    ;

constexpr std::uint64_t largest_project = 2'000'000'000;

void require_size_within_limit(const Choice& choice) {
  const auto size = std::ranges::fold_left(choice.files | std::views::transform(&Chosen::size), 0ULL, std::plus());
  if (size <= largest_project) return;
  throw Error("the project's files come to {}, and {} is the limit", human_size(size), human_size(largest_project))
      .hint("leave data such as {} behind with --exclude, and read it from storage",
            std::ranges::max(choice.files, {}, &Chosen::size).path);
}

std::vector<Import> seeds_of(const config::Code& code, const EntryPoint& entry) {
  std::vector<Import> seeds;
  if (!entry.module.empty())
    seeds.push_back({{entry.module, (code.module.empty() ? "--entry-point " : "-m ") + entry.name}});
  for (const auto& name : code.imported) seeds.push_back({{name}, true});
  return seeds;
}

/// A misspelt module would otherwise be found out only once the cluster has started a driver.
void require_entry_module(const Place& place, const EntryPoint& entry, const Scan& scan) {
  ModuleFinder finder(place);
  Strings folders = scan.first_roots;
  folders.append_range(scan.last_roots);
  bool is_ours = false;  // Until a file of the project has been found, the name may be an installed package's.
  for (const std::string& part : split(entry.module, ".")) {
    const ModuleFinder::Module module = finder.find(part, folders);
    if (is_ours && module.file.empty() && module.folders.empty()) {
      throw Error("the project has no module {}", entry.module)
          .hint("did you mean `{}` for `{}`?", closest(part, finder.names_in(folders)), part);
    }
    is_ours = is_ours || !module.file.empty();
    folders = module.folders;
  }
}

/// A slip in a name would send what the user meant to keep. `Exclusions` has looked at those that are paths.
void warn_of_idle_exclusions(const Project& project, const Strings& patterns) {
  for (const std::string& name : patterns) {
    if (name.find_first_of("/*?[") != std::string::npos) continue;
    const auto has_it = [&](const auto& left) { return ("/" + left.first + "/").contains("/" + name + "/"); };
    const auto is_in = [&](const std::string& root) { return stamp_of(project.place.on_disk(root) / name) != 0; };
    if (std::ranges::none_of(project.choice.left_behind, has_it) && std::ranges::none_of(project.place.roots, is_in))
      report::warn(std::format("--exclude {} matches nothing that would travel", name));
  }
}

/// Without these the job cannot start, so --no-check is no way round them.
void require_imports_travel(const Scan& scan) {
  if (scan.excluded_imports.empty()) return;
  const Mention& first = scan.excluded_imports.front();
  const std::string need = first.text == first.file ? "is the job" : first.where() + " imports";
  throw Error("--exclude leaves behind {}, which {}", first.text, need)
      .hint("narrow the pattern, so that it spares what the job imports");
}

bool climbs_out_of_working_folder(const Project& project) {
  const auto& folder = project.place.working_folder;
  return folder && std::ranges::any_of(project.scan.paths, [&](const Mention& path) {
           if (!path.text.starts_with("../")) return false;
           const fs::path known =
               path.text.contains('*') ? fs::path(cut(path.text, "*").first).parent_path() : fs::path(path.text);
           const auto inner = project.place.inner(project.place.on_disk(*folder) / known);
           return inner && (project.has(*inner) || project.has_files_in(*inner));
         });
}

File packed_as(const Place& place, const Found& found, std::string path) {
  File file = File::found(found, place.top);
  file.path = std::move(path);
  return file;
}

/// The top-level modules and packages of an installed distribution, each with its files.
std::map<std::string, Strings> packages_in(const Package& installed, const Interpreter& python) {
  return cache::memo(key_of("packages in", installed.fingerprint), [&] {
    const std::string site = python.site_packages() + "/";
    std::map<std::string, Strings> packages;
    for (const File& file : installed.files()) {
      if (!file.path.starts_with(site)) continue;
      const std::string path = file.path.substr(site.size());
      packages[path.substr(0, path.find_first_of("/."))].push_back(path);
    }
    return packages;
  });
}

}  // namespace

bool Project::has(const std::string& path) const {
  return std::ranges::binary_search(choice.files, path, {}, &Chosen::path);
}

bool Project::has_files_in(const std::string& folder) const { return !files_under(choice.files, folder).empty(); }

std::optional<std::string> Project::private_file() const {
  // Not the root or what is above it: a home folder is closed to others whatever it holds.
  std::set<std::string_view> seen(place.roots.begin(), place.roots.end());
  for (const Chosen& file : choice.files) {
    if (closes_to_others(file.mode)) return file.path;
    for (auto folder = bundle::parent_of(file.path); !folder.empty() && seen.insert(folder).second;
         folder = bundle::parent_of(folder)) {
      if ((fs::status(place.on_disk(folder)).permissions() & fs::perms::others_exec) == fs::perms::none)
        return std::string(folder);
    }
  }
  return std::nullopt;
}

std::vector<File> Project::layer_files() const {
  std::vector<File> files;
  const auto add_own = [&](std::string_view name, std::string text) {
    files.push_back(File::with_text(joined(bundle::runtime_folder, name), std::move(text)));
  };
  add_own("_envship_project.py", std::string(runtime_module));
  if (entry.kind != EntryPoint::Kind::none && entry.kind != EntryPoint::Kind::script)
    add_own(entry.starter_name(), entry.starter_text());
  add_own(name_of(bundle::layout_file), serialize(layout));
  add_own("sitecustomize.py", "import _envship_project\n\n_envship_project.start()\n");
  // A mount or an extracted layer has such a folder already.
  std::erase_if(files, [&](const File& file) { return has(file.path); });
  const std::size_t own = files.size();
  files.reserve(own + choice.files.size() + 2);
  for (const Chosen& file : choice.files) files.push_back(File::found(file, place.top));
  std::ranges::inplace_merge(files, files.begin() + static_cast<std::ptrdiff_t>(own), {}, &File::path);
  for (const std::string& folder : {layout.job_folder, layout.working_folder.value_or("")}) {
    const auto next = std::ranges::lower_bound(files, folder, {}, &File::path);
    const bool is_there = has_files_in(folder) || (next != files.end() && next->path == folder);
    if (!is_there) files.insert(next, {.path = folder, .kind = Kind::folder});
  }
  return files;
}

std::vector<File> Project::as_modules() const {
  std::vector<File> files;
  for (const std::string& path : scan.top_level) {
    const std::size_t root = path.size() - name_of(path).size();
    for (const Chosen& file : choice.files) {
      if (is_under(file.path, path)) files.push_back(packed_as(place, file, file.path.substr(root)));
    }
  }
  for (const Chosen& file : choice.files) {
    if (file.path == place.script) files.push_back(packed_as(place, file, std::string(name_of(file.path))));
    if (file.reason != Reason::included || is_under(file.path, bundle::runtime_folder)) continue;
    const bool is_beside_job = !layout.job_folder.empty() && is_under(file.path, layout.job_folder);
    files.push_back(packed_as(place, file, file.path.substr(is_beside_job ? layout.job_folder.size() + 1 : 0)));
  }
  return files;
}

Project read_project(const config::Code& code, const config::Surroundings& here, const Interpreter& python) {
  Project project{.place = locate(code, here)};
  const Place& place = project.place;
  project.entry = entry_point_of(code, place);
  const bool has_entry = project.entry.kind != EntryPoint::Kind::none;

  Selector selector(place, code);
  project.scan = scan_imports(place, seeds_of(code, project.entry), python, selector);
  require_imports_travel(project.scan);
  require_entry_module(place, project.entry, project.scan);
  if (!has_entry) {
    for (const auto& root : place.first_roots) selector.take_modules_in(root);
    project.scan.uses_arrow = false;  // A notebook's packages are those that it has, and no guess may add to them.
  }
  project.choice = std::move(selector).finish();
  require_size_within_limit(project.choice);
  warn_of_idle_exclusions(project, code.exclude);

  project.layout = {.job_folder = place.job_folder,
                    .working_folder = place.working_folder,
                    .looks_up = climbs_out_of_working_folder(project),
                    .first_roots = project.scan.first_roots,
                    .last_roots = project.scan.last_roots};
  return project;
}

Project whole_folder(const fs::path& folder, const std::optional<fs::path>& script) {
  Project project{.place = {.top = folder, .roots = {""}}};
  for (const Found& found : walk(folder)) {
    if (!S_ISLNK(found.mode)) project.choice.files.push_back({found, Reason::included});
  }
  std::ranges::sort(project.choice.files, {}, &Chosen::path);
  bundle::ProjectLayout plain{.working_folder = ""};
  if (script) {
    project.place.script = project.place.inner(*script).value();
    project.entry = {EntryPoint::Kind::script, project.place.script};
    plain.first_roots = {std::string(bundle::parent_of(project.place.script)), ""};
  }
  project.layout = bundle::read_layout(folder).value_or(plain);
  return project;
}

void prefer_checkout_to(Project& project, const Package& installed, const Interpreter& python) {
  for (const auto& [name, paths] : packages_in(installed, python)) {
    // A package with no __init__.py may have other parts, in other distributions.
    if (!std::ranges::contains(paths, name + "/__init__.py") && !std::ranges::contains(paths, name + ".py")) continue;
    const auto has_them_all = [&](const std::string& root) {
      return std::ranges::all_of(paths, [&](const std::string& path) { return project.has(joined(root, path)); });
    };
    const Strings& roots = project.layout.last_roots;
    if (const auto root = std::ranges::find_if(roots, has_them_all); root != roots.end())
      project.layout.own_packages[name] = *root;
  }
}

}  // namespace envship::project
