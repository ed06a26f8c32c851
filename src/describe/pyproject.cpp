#include "describe/pyproject.hpp"

#include "describe/dependency_table.hpp"
#include "document/documents.hpp"
#include "environment/environment.hpp"
#include "net/url.hpp"

namespace envship::source {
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
  return fs::exists(folder / module) || fs::exists(folder / "src" / module) || fs::exists(folder / (module + ".py"));
}

void add_poetry_dependencies(Requirements& requirements, const Json& poetry, const fs::path& file,
                             const Request& request) {
  std::set<std::string> optional;
  for (const auto& extra : request.extras) {
    for (const Json& name : named_part(at_path(poetry, "/extras"), extra, "extra", file))
      optional.insert(name_in(name.get<std::string>()));
  }
  add_table(requirements, at_path(poetry, "/dependencies"), file, optional);
  const std::string python = poetry.value(Json::json_pointer("/dependencies/python"), "*");
  requirements.requires_python = from_poetry_version(python);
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
                               const Request& request) {
  // Only uv can apply its own sources, compute dynamic dependencies, or follow an extra that names others.
  const bool for_uv = !at_path(document, "/tool/uv").is_null() || !request.extras.empty() ||
                      at_path(document, "/project/dependencies").is_null();
  if (for_uv) requirements.resolver_arguments.push_back(file);
  for (const auto& extra : request.extras) {
    note_left_to_uv(requirements, named_part(at_path(document, "/project/optional-dependencies"), extra, "extra", file),
                    document);
    requirements.resolver_arguments.push_back("--extra=" + extra);
  }
  if (for_uv) return note_left_to_uv(requirements, at_path(document, "/project/dependencies"), document);
  for (const Json& line : at_path(document, "/project/dependencies"))
    requirements.add(line.get<std::string>(), file, file.parent_path());
}

}  // namespace

bool declares_dependencies(const Json& pyproject) {
  return !at_path(pyproject, "/project/dependencies").is_null() ||
         !at_path(pyproject, "/tool/poetry/dependencies").is_null() ||
         std::ranges::contains(at_path(pyproject, "/project/dynamic"), "dependencies");
}

void add_project(Requirements& requirements, const fs::path& pyproject, const Request& request) {
  const Json document = read_toml(pyproject);
  const Json& poetry = at_path(document, "/tool/poetry");
  const fs::path folder = pyproject.parent_path();
  requirements.local_paths.push_back(pyproject);
  add_sources(requirements, at_path(poetry, "/source"));
  if (poetry.contains("dependencies") && at_path(document, "/project/dependencies").is_null()) {
    add_poetry_dependencies(requirements, poetry, pyproject, request);
  } else if (document.contains("project")) {
    add_standard_dependencies(requirements, document, pyproject, request);
  }
  requirements.requires_python =
      document.value(Json::json_pointer("/project/requires-python"), requirements.requires_python);
  for (const auto& group : request.groups) {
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

void add_poetry_lock(Requirements& requirements, const fs::path& lock, const Request& request) {
  add_project(requirements, lock.parent_path() / "pyproject.toml", request);
  const Json document = read_toml(lock);
  std::map<std::string, std::vector<Json>> versions;
  for (const Json& package : at_path(document, "/package"))
    versions[normal_name(package.value("name", ""))].push_back(package);
  for (const auto& [name, packages] : versions) {
    for (const Json& package : packages) {
      const Json source = package.value("source", Json::object());
      Json pin{{"version", package.at("version")}};
      if (source.value("type", "") == "git") {
        // The locked commit replaces the branch that the project names.
        pin = {{"git", source.at("url")}, {"rev", source.at("resolved_reference")}};
        if (source.contains("subdirectory")) pin["subdirectory"] = source["subdirectory"];
        requirements.overrides.push_back(requirement_from(name, pin));
        continue;
      }
      // Several versions of one package are told apart by markers.
      const Json& markers = at_path(package, "/markers");
      if (packages.size() > 1 && !markers.is_null()) pin["markers"] = markers.is_object() ? markers.front() : markers;
      if (packages.size() > 1 && markers.is_null()) pin["python"] = package.value("python-versions", "*");
      for (const Json& file : package.value("files", at_path(document, "/metadata/files/" + name)))
        pin["hashes"].push_back(file.at("hash"));
      requirements.add(requirement_from(name, pin), std::format("{}: {}", lock, name), lock.parent_path(), true);
    }
  }
}

}  // namespace envship::source
