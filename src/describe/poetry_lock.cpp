#include "describe/formats.hpp"
#include "describe/lock_outline.hpp"
#include "describe/pins.hpp"
#include "document/documents.hpp"
#include "environment/environment.hpp"

namespace envship::describe {
namespace {

Pin poetry_pin(const Json& package, const Json& lock) {
  Pin pin{.name = normal_name(package.value("name", "")), .version = package.at("version")};
  pin.set_files(package.value("files", at_path(lock, "/metadata/files/" + pin.name)));
  // Older locks have only the Python versions.
  if (const Json& markers = at_path(package, "/markers"); markers.is_null()) {
    pin.condition["python"] = package.value("python-versions", "*");
  } else {
    pin.condition["markers"] = markers.is_object() ? markers.front() : markers;
  }
  const Json source = package.value("source", Json::object());
  if (one_of(source.value("type", ""), {"url", "file", "directory"})) pin.location = source.at("url");
  if (source.value("type", "") == "legacy") pin.index = source.value("reference", "");
  pin.is_always_needed = std::ranges::contains(package.value("groups", Strings()), "main") &&
                         !package.value("optional", false) && !package.contains("markers");
  if (source.value("type", "") == "git") {
    pin.vcs = {{"url", source.at("url")},
               {"commit-id", source.at("resolved_reference")},
               {"requested-revision", source.value("reference", "")}};
    if (source.contains("subdirectory")) pin.vcs["subdirectory"] = source["subdirectory"];
  }
  return pin;
}

Json poetry_pins(const Json& lock) {
  std::vector<Pin> pins;
  for (const Json& package : at_path(lock, "/package")) pins.push_back(poetry_pin(package, lock));
  return pins;
}

void read_poetry_lock(const fs::path& file, const Choices& choices, Description& into) {
  pyproject_format.read(file.parent_path() / "pyproject.toml", choices, into);
  add_pins(outline_of_lock(file, poetry_pins), file, into);
}

}  // namespace

const Format poetry_lock_format{
    .recognises = [](const fs::path&, std::string_view name) { return name == "poetry.lock"; },
    .read = read_poetry_lock,
    .has_extras_and_groups = true,
    .is_lock = true};

}  // namespace envship::describe
