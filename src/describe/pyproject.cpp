// pyproject.toml, with standard (PEP 621) or Poetry's dependencies.
#include "base/file.hpp"
#include "describe/dependency_table.hpp"
#include "describe/formats.hpp"
#include "describe/poetry.hpp"
#include "document/documents.hpp"
#include "environment/environment.hpp"
#include "net/url.hpp"

namespace envship::describe {
namespace {

/// Templates give every project a build system, also those that are only a script.
bool is_package(const Json& document, const fs::path& folder) {
  if (at_path(document, "/tool/uv/package") == false || at_path(document, "/tool/poetry/package-mode") == false)
    return false;
  const Json& poetry = at_path(document, "/tool/poetry");
  if (poetry.is_null() || poetry.contains("packages"))
    return document.contains("build-system") || fs::exists(folder / "setup.py");
  const std::string name = poetry.value("name", document.value(Json::json_pointer("/project/name"), ""));
  const std::string module = replace_all(normal_name(name), "-", "_");
  if (module.empty()) return false;
  return fs::exists(folder / module) || fs::exists(folder / "src" / module) || fs::exists(folder / (module + ".py"));
}

/// Not the lines that name the project itself, or that uv's own settings replace.
void note_left_to_uv(Requirements& requirements, const Json& lines, const Json& document) {
  std::set<std::string> replaced{normal_name(document.value(Json::json_pointer("/project/name"), ""))};
  for (const auto* list : {"/tool/uv/override-dependencies", "/tool/uv/exclude-dependencies"}) {
    for (const Json& line : at_path(document, list))
      replaced.insert(line.is_string() ? name_in(line.get<std::string>()) : "");
  }
  for (const Json& line : lines) {
    if (line.is_string() && !replaced.contains(name_in(line.get<std::string>())))
      requirements.left_to_uv.push_back(line);
  }
}

void add_standard_dependencies(Requirements& requirements, const Json& document, const fs::path& file,
                               const Choices& choices) {
  // Only uv can apply its own sources, compute dynamic dependencies, or follow an extra that names others.
  const bool for_uv = !at_path(document, "/tool/uv").is_null() || !choices.extras.empty() ||
                      at_path(document, "/project/dependencies").is_null();
  if (for_uv) requirements.resolver_arguments.push_back(file);
  for (const auto& extra : choices.extras) {
    note_left_to_uv(requirements, named_part(at_path(document, "/project/optional-dependencies"), extra, "extra", file),
                    document);
    requirements.resolver_arguments.push_back("--extra=" + extra);
  }
  if (for_uv) return note_left_to_uv(requirements, at_path(document, "/project/dependencies"), document);
  for (const Json& line : at_path(document, "/project/dependencies"))
    requirements.add(line.get<std::string>(), file, file.parent_path());
}

void read_pyproject(const fs::path& pyproject, const Choices& choices, Description& into) {
  Requirements& requirements = into.requirements;
  const Json document = read_toml(pyproject);
  const Json& poetry = at_path(document, "/tool/poetry");
  const fs::path folder = pyproject.parent_path();
  requirements.local_paths.push_back(pyproject);
  if (poetry.is_object()) add_poetry_sources(requirements, poetry);
  if (poetry.contains("dependencies") && at_path(document, "/project/dependencies").is_null()) {
    add_poetry_dependencies(requirements, poetry, pyproject, choices);
  } else if (document.contains("project")) {
    add_standard_dependencies(requirements, document, pyproject, choices);
  }
  requirements.requires_python =
      document.value(Json::json_pointer("/project/requires-python"), requirements.requires_python);
  for (const auto& group : choices.groups) {
    if (poetry.contains("group")) {
      add_table(requirements, at_path(named_part(poetry["group"], group, "group", pyproject), "/dependencies"),
                pyproject);
    } else {
      note_left_to_uv(requirements, named_part(at_path(document, "/dependency-groups"), group, "group", pyproject),
                      document);
      requirements.resolver_arguments.push_back(std::format("--group={}:{}", pyproject, group));
    }
  }
  if (is_package(document, folder)) requirements.add(net::file_url(folder), pyproject, folder);
}

/// Other tools keep their settings in the same file, which then says nothing about packages.
bool declares_dependencies(const fs::path& file) {
  const Json pyproject = read_toml(file);
  return !at_path(pyproject, "/project/dependencies").is_null() ||
         !at_path(pyproject, "/tool/poetry/dependencies").is_null() ||
         std::ranges::contains(at_path(pyproject, "/project/dynamic"), "dependencies");
}

std::optional<LockBeside> lock_of_project(const fs::path& file) {
  const fs::path folder = file.parent_path();
  if (file.filename() != "pyproject.toml") return std::nullopt;  // uv and Poetry lock no other file.
  if (fs::exists(folder / "uv.lock")) return LockBeside{&uv_lock_format, folder / "uv.lock", file};
  if (fs::exists(folder / "poetry.lock")) return LockBeside{&poetry_lock_format, folder / "poetry.lock"};
  // Any other may be a script's, or an export that leaves the project itself out.
  if (try_read_file(folder / "pylock.toml").value_or("").contains(R"(locks = "pyproject.toml")"))
    return LockBeside{&pylock_format, folder / "pylock.toml", file};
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
