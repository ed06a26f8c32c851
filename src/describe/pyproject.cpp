// pyproject.toml, with standard (PEP 621) or Poetry's dependencies.
#include "base/file.hpp"
#include "describe/dependency_table.hpp"
#include "describe/formats.hpp"
#include "describe/pdm.hpp"
#include "describe/pixi.hpp"
#include "describe/poetry.hpp"
#include "describe/uv_settings.hpp"
#include "document/documents.hpp"
#include "environment/environment.hpp"
#include "net/url.hpp"

namespace envship::describe {
namespace {

/// Templates give every project a build system, also those that are only a script.
bool is_package(const Json& document, const fs::path& folder) {
  for (const auto* setting : {"/tool/uv/package", "/tool/poetry/package-mode", "/tool/pdm/distribution"}) {
    if (at_path(document, setting) == false) return false;
  }
  const Json& poetry = at_path(document, "/tool/poetry");
  if (poetry.is_null() || poetry.contains("packages"))
    return document.contains("build-system") || fs::exists(folder / "setup.py");
  const std::string name = poetry.value("name", document.value(Json::json_pointer("/project/name"), ""));
  const std::string module = replace_all(normal_name(name), "-", "_");
  if (module.empty()) return false;
  return fs::exists(folder / module) || fs::exists(folder / "src" / module) || fs::exists(folder / (module + ".py"));
}

/// A line that names the project itself stands for its extras, and a group may include another.
void note_left_to_uv(Requirements& requirements, const Json& lines, const Json& document) {
  const std::string own_name = normal_name(document.value(Json::json_pointer("/project/name"), ""));
  std::set<const Json*> seen{&lines};
  std::vector<const Json*> waiting{&lines};
  const auto follow = [&](const char* parts, const std::string& name) {
    for (const auto& [key, part] : at_path(document, parts).items()) {
      if (normal_name(key) == normal_name(name) && seen.insert(&part).second) waiting.push_back(&part);
    }
  };
  while (!waiting.empty()) {
    const Json& list = *waiting.back();
    waiting.pop_back();
    for (const Json& line : list) {
      if (!line.is_string()) {
        follow("/dependency-groups", line.value("include-group", ""));
      } else if (const std::string text = line; name_in(text) != own_name) {
        requirements.left_to_uv.push_back(text);
      } else {
        for (const std::string& extra : split(cut(cut(text, "[").second, "]").first, ","))
          follow("/project/optional-dependencies", extra);
      }
    }
  }
}

void add_standard_dependencies(Requirements& requirements, const Json& document, const fs::path& file,
                               const Choices& choices) {
  // Only uv can apply its own sources, compute dynamic dependencies, or follow an extra that names others.
  const bool for_uv = !at_path(document, "/tool/uv").is_null() || !choices.extras.empty() ||
                      at_path(document, "/project/dependencies").is_null() || workspace_around(file.parent_path());
  if (for_uv) requirements.resolver_arguments.push_back(file);
  for (const auto& extra : choices.extras) {
    note_left_to_uv(requirements, named_part(at_path(document, "/project/optional-dependencies"), extra, "extra", file),
                    document);
    requirements.resolver_arguments.push_back("--extra=" + extra);
  }
  if (for_uv) return note_left_to_uv(requirements, at_path(document, "/project/dependencies"), document);
  for (const Json& line : at_path(document, "/project/dependencies"))
    requirements.add(with_project_root(line, file.parent_path()), file, file.parent_path());
}

void add_group(Requirements& requirements, const Json& document, const std::string& group, const fs::path& file) {
  if (const Json& groups = at_path(document, "/tool/poetry/group"); !groups.is_null())
    return add_table(requirements, at_path(named_part(groups, group, "group", file), "/dependencies"), file);
  if (add_pdm_group(requirements, document, group, file) && !at_path(document, "/dependency-groups").contains(group))
    return;
  note_left_to_uv(requirements, named_part(at_path(document, "/dependency-groups"), group, "group", file), document);
  requirements.resolver_arguments.push_back(std::format("--group={}:{}", file, group));
}

void require_project(const Json& document, const fs::path& file) {
  for (const auto* table : {"/project", "/tool/poetry", "/build-system", "/dependency-groups", "/tool/uv/workspace"}) {
    if (!at_path(document, table).is_null()) return;
  }
  throw Error("{} describes no environment: it has no [project] table, and none of Poetry's or pixi's", file)
      .hint("name the file that lists the packages with --env");
}

void read_pyproject(const fs::path& pyproject, const Choices& choices, Description& into) {
  Requirements& requirements = into.requirements;
  const Json document = read_toml(pyproject);
  if (is_pixi_workspace(document)) return pixi_format.read(pyproject, choices, into);
  require_project(document, pyproject);
  const Json& poetry = at_path(document, "/tool/poetry");
  const fs::path folder = pyproject.parent_path();
  requirements.local_paths.push_back(pyproject);
  if (poetry.is_object()) add_poetry_sources(requirements, poetry);
  add_pdm_settings(requirements, at_path(document, "/tool/pdm"));
  if (poetry.contains("dependencies") && at_path(document, "/project/dependencies").is_null()) {
    add_poetry_dependencies(requirements, poetry, pyproject, choices);
  } else if (document.contains("project")) {
    add_standard_dependencies(requirements, document, pyproject, choices);
    add_poetrys_details(requirements, poetry, pyproject);
  }
  requirements.requires_python =
      document.value(Json::json_pointer("/project/requires-python"), requirements.requires_python);
  for (const auto& group : choices.groups) add_group(requirements, document, group, pyproject);
  note_uv_settings(requirements, document, folder);
  if (is_package(document, folder)) {
    const bool is_legacy = !document.contains("project") && poetry.is_null() && !choices.extras.empty();
    requirements.add(net::file_url(folder) + (is_legacy ? "[" + join(choices.extras, ",") + "]" : ""), pyproject,
                     folder);
  } else if (std::ranges::contains(at_path(document, "/project/dynamic"), "dependencies")) {
    requirements.local_paths.push_back(folder);  // uv builds it all the same, to learn them.
  }
}

/// Other tools keep their settings in the same file, which then says nothing about packages.
bool declares_dependencies(const fs::path& file) {
  const Json pyproject = read_toml(file);
  for (const auto* list : {"/project/dependencies", "/tool/poetry/dependencies", "/tool/flit/metadata/requires"}) {
    if (!at_path(pyproject, list).is_null()) return true;
  }
  return is_pixi_workspace(pyproject) || std::ranges::contains(at_path(pyproject, "/project/dynamic"), "dependencies");
}

std::optional<LockBeside> lock_of_project(const fs::path& file) {
  const fs::path folder = file.parent_path();
  if (file.filename() != "pyproject.toml") return std::nullopt;  // No tool locks a file of another name.
  const std::array<LockBeside, 4> locks{{{&uv_lock_format, workspace_around(folder).value_or(folder) / "uv.lock"},
                                         {&poetry_lock_format, folder / "poetry.lock"},
                                         {&pdm_lock_format, folder / "pdm.lock"},
                                         {&pixi_lock_format, folder / "pixi.lock"}}};
  for (const LockBeside& lock : locks) {
    if (fs::exists(lock.path) && (lock.format != &pixi_lock_format || is_pixi_workspace(read_toml(file)))) return lock;
  }
  // Any other may be a script's, or an export that leaves the project itself out.
  if (try_read_file(folder / "pylock.toml").value_or("").contains(R"(locks = "pyproject.toml")"))
    return LockBeside{&pylock_format, folder / "pylock.toml"};
  return std::nullopt;
}

}  // namespace

const Format pyproject_format{.usual_names = {"pyproject.toml"},
                              .recognises =
                                  [](const fs::path& file, std::string_view name) {
                                    return name.ends_with(".toml") && !pylock_format.recognises(file, name);
                                  },
                              .read = read_pyproject,
                              .has_extras_and_groups = true,
                              .lists_packages = declares_dependencies,
                              .lock_beside = lock_of_project};

}  // namespace envship::describe
