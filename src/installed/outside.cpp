// The ways in which an environment reaches beyond its own folder: links, .pth files and editable installs.
#include <set>
#include "base/parallel.hpp"
#include "document/documents.hpp"
#include "environment/elf.hpp"
#include "environment/git.hpp"
#include "environment/user_code.hpp"
#include "installed/privacy.hpp"
#include "installed/survey.hpp"

namespace envship::installed {
namespace {

/// A path as seen from the root, if it is inside under any of the root's spellings.
std::optional<fs::path> inside(const Survey& survey, const fs::path& path) {
  for (const fs::path root : survey.prefixes) {
    if (is_inside(path, root)) return path.lexically_relative(root);
  }
  return std::nullopt;
}

/// Brings in a folder that someone works in, by the rules for a project: its modules, and whatever else git tracks,
/// but no private key and no notebook. Outside git, a package's data comes with it.
void add_checkout(Survey& survey, std::vector<File>& added, const fs::path& source, const std::string& path) {
  std::vector<File> files;
  add_user_code(files, source, path, survey.outside);
  const auto repository = is_folder(source) ? repository_around(fs::canonical(source)) : std::nullopt;
  const auto tracked =
      repository ? ask_git(*repository, source).tracked | std::ranges::to<std::set>() : std::set<std::string>();
  if (repository) survey.outside.push_back(*repository / ".git/index");
  Strings left;
  for (File& file : files) {
    const std::string inner = file.path.substr(std::min(path.size() + 1, file.path.size()));
    const bool is_code = ends_with_any(file.path, {".py", ".pyi"}) || is_shared_library_name(file.path) ||
                         file.path.contains(".egg-info/");
    // git tracks a link, and not the files behind it.
    const bool is_untracked =
        !tracked.empty() && !tracked.contains(inner) && !tracked.contains(std::string(bundle::parent_of(inner)));
    if (file.kind == Kind::folder || is_code ||
        (!is_untracked && !file.path.ends_with(".ipynb") && !holds_private_key(file.source, file.size))) {
      added.push_back(std::move(file));
    } else if (!file.path.ends_with(".ipynb")) {
      left.push_back(file.source);
    }
  }
  if (left.empty()) return;
  survey.warnings.push_back(
      std::format("leaving out {}{}: of an editable install, private keys and data that git does not track stay behind",
                  left.front(), left.size() > 1 ? std::format(" and {} more", left.size() - 1) : ""));
}

struct Resolved {
  fs::path real;                     ///< Empty for a dangling link.
  std::optional<std::string> inner;  ///< The link's target in relative form, if it stays inside.
};

Resolved resolve_link(const Survey& survey, const File& link) {
  const fs::path source = link.source;
  std::error_code dangling;
  const fs::path real = fs::canonical(source, dangling);
  if (dangling) return {};
  // A chain of links stays a chain, unless a ".." in it passes through a linked folder.
  const fs::path next = full_path(source.parent_path() / fs::read_symlink(source));
  const auto target = inside(survey, next == real || fs::equivalent(next, real, dangling) ? next : real).or_else([&] {
    return inside(survey, real);
  });
  if (!target) return {real};
  return {real, full_path("/" / *target).lexically_relative(fs::path("/" + link.path).parent_path())};
}

/// Returns false where the link is to be dropped.
bool settle_link(Survey& survey, File& link, const Resolved& resolved, std::vector<File>& added) {
  const fs::path& real = resolved.real;
  if (real.empty()) {
    survey.warnings.push_back(
        std::format("leaving out {}, a link to {}, which does not exist", link.path, fs::read_symlink(link.source)));
    return false;
  }
  if (resolved.inner) {
    link.text = resolved.inner;
    link.stamp = 0;
  } else if (fs::is_regular_file(real)) {
    link = File::copy_of(real, link.path);
  } else if (fs::is_directory(real) && link.path.starts_with(survey.python.site_packages() + "/")) {
    add_checkout(survey, added, real, link.path);
    return false;
  } else {
    link.problem = std::format("it links to {}, outside the environment", real);
  }
  return true;
}

/// Makes the folders that a .pth file names relative to site-packages, bringing in those that are outside.
std::string settle_pth(Survey& survey, const File& pth, std::vector<File>& added) {
  const fs::path site = survey.python.site_packages();
  Strings result;
  for (const std::string& line : lines(pth.content())) {
    const fs::path folder = full_path(survey.root / site / trim(line));
    if (trim(line).empty() || starts_with_any(line, {"#", "import ", "import\t"}) || !fs::exists(folder)) {
      result.push_back(line);
    } else if (const auto inner = inside(survey, folder)) {
      result.push_back(inner->lexically_relative(site));
    } else {
      const fs::path copy = std::format("__outside__/{}-{}", fs::path(pth.path).stem(), result.size());
      result.push_back(fs::is_directory(folder) ? copy : copy / folder.filename());
      survey.outside.push_back(folder);
      for (const fs::path& part : fs::is_directory(folder) ? importables_in(folder) : std::vector{folder}) {
        add_checkout(survey, added, part, site / copy / part.filename());
      }
    }
  }
  return join(result, "\n") + "\n";
}

/// The modules and paths in the import hook of setuptools (`MAPPING = {'name': 'path'}`) or of hatch and pdm
/// (`map_module('name', 'path')`).
std::vector<std::pair<std::string, fs::path>> hooked_modules(const std::string& hook) {
  std::vector<std::pair<std::string, fs::path>> modules;
  for (const std::string& line : lines(hook)) {
    if (!line.starts_with("MAPPING") && !line.contains(".map_module(")) continue;
    const Strings pieces = split(line, "'\"");
    for (std::size_t i = 2; i < pieces.size(); ++i) {
      const fs::path path = pieces[i];
      if (path.is_absolute())
        modules.emplace_back(pieces[i - 2], path.filename() == "__init__.py" ? path.parent_path() : path);
    }
  }
  return modules;
}

/// Replaces an import hook, and the .pth file that installs it, with the modules that it maps.
void unhook(Survey& survey, Survey::Part& part, std::vector<File>& added) {
  const auto is_hook = [](const File& file) {
    return file.path.ends_with(".py") &&
           contains_any(fs::path(file.path).filename().native(), {"__editable__", "_editable_impl"});
  };
  const auto hook = std::ranges::find_if(part.files, is_hook);
  if (hook == part.files.end() || part.info.origin == "files") return;
  for (auto [name, source] : hooked_modules(hook->content())) {
    if (!fs::exists(source)) source += ".py";
    const std::string suffix = fs::is_directory(source) ? "" : source.extension();
    add_checkout(survey, added, source,
                 std::format("{}/{}{}", survey.python.site_packages(), replace_all(name, ".", "/"), suffix));
  }
  std::erase_if(part.files, [&](const File& file) { return is_hook(file) || file.path.ends_with(".pth"); });
}

}  // namespace

void keep_private(Survey::Part& part, std::span<const File> own) {
  const auto is_closed = [](const File& file) {
    return file.kind != Kind::folder && !file.source.empty() && is_closed_to_others(file.source);
  };
  if (std::ranges::any_of(own, is_closed)) part.files.push_back(owner_mark("share/envship/" + part.info.name));
}

void settle_links(Survey& survey) {
  std::vector<std::pair<std::size_t, File*>> links;
  for (auto [i, part] : std::views::enumerate(survey.parts)) {
    for (File& file : part.files) {
      if (file.kind == Kind::link && !file.text) links.emplace_back(i, &file);
    }
  }
  const auto resolved = parallel_map(links, [&](const auto& link) { return resolve_link(survey, *link.second); });
  std::vector<std::vector<File>> added(survey.parts.size());
  for (const auto& [link, leads] : std::views::zip(links, resolved)) {
    if (!settle_link(survey, *link.second, leads, added[link.first])) link.second->path.clear();
  }
  for (auto [part, more] : std::views::zip(survey.parts, added)) {
    std::erase_if(part.files, [](const File& file) { return file.path.empty(); });
    part.files.append_range(more);
    keep_private(part, more);
  }
}

void bring_in_editables(Survey& survey) {
  const std::string site = survey.python.site_packages();
  for (Survey::Part& part : survey.parts) {
    std::vector<File> added;
    unhook(survey, part, added);
    File* editable = nullptr;
    for (File& file : part.files) {
      if (file.kind == Kind::link) continue;
      if (file.path.ends_with(".pth") && bundle::parent_of(file.path) == site) {
        file = File::with_text(file.path, settle_pth(survey, file, added));
        file.embeds = Embeds::text;
      } else if (file.path.ends_with(".dist-info/direct_url.json")) {
        if (at_path(Json::parse(file.content(), nullptr, false), "/dir_info/editable") == true) editable = &file;
      }
    }
    if (editable != nullptr && added.empty() && part.info.origin == "wheel") {
      throw Error("{} is an editable install whose code is gone, or is built on import", part.info.name)
          .hint("install it again without -e");
    }
    part.files.append_range(added);
    keep_private(part, added);
    std::erase_if(part.files, [](const File& file) { return file.path.ends_with(".egg-link"); });
  }
}

}  // namespace envship::installed
