// poetry.lock: the project's dependencies, with each locked version as a constraint.
#include "describe/dependency_table.hpp"
#include "describe/formats.hpp"
#include "document/documents.hpp"
#include "environment/environment.hpp"

namespace envship::describe {
namespace {

Json pin_to_commit(const Json& source) {
  Json pin{{"git", source.at("url")}, {"rev", source.at("resolved_reference")}};
  if (source.contains("subdirectory")) pin["subdirectory"] = source["subdirectory"];
  return pin;
}

/// Several versions of one package are told apart by markers, or in older locks by their Python versions.
void add_condition(Json& pin, const Json& package) {
  const Json& markers = at_path(package, "/markers");
  if (markers.is_null()) {
    pin["python"] = package.value("python-versions", "*");
  } else {
    pin["markers"] = markers.is_object() ? markers.front() : markers;
  }
}

void read_poetry_lock(const fs::path& lock, const Choices& choices, Description& into) {
  pyproject_format.read(lock.parent_path() / "pyproject.toml", choices, into);
  const Json document = read_toml(lock);
  std::map<std::string, std::vector<Json>> versions;
  for (const Json& package : at_path(document, "/package"))
    versions[normal_name(package.value("name", ""))].push_back(package);
  for (const auto& [name, packages] : versions) {
    for (const Json& package : packages) {
      if (at_path(package, "/source/type") == "git") {
        // The locked commit replaces the branch that the project names.
        into.requirements.overrides.push_back(requirement_from(name, pin_to_commit(package["source"])));
        continue;
      }
      Json pin{{"version", package.at("version")}};
      if (packages.size() > 1) add_condition(pin, package);
      for (const Json& file : package.value("files", at_path(document, "/metadata/files/" + name)))
        pin["hashes"].push_back(file.at("hash"));
      into.requirements.add(requirement_from(name, pin), std::format("{}: {}", lock, name), lock.parent_path(),
                            Role::constraint);
    }
  }
}

}  // namespace

const Format poetry_lock_format{
    .recognises = [](const fs::path&, std::string_view name) { return name == "poetry.lock"; },
    .read = read_poetry_lock,
    .has_extras_and_groups = true};

}  // namespace envship::describe
