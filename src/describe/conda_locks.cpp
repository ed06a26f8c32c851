// pixi.lock and conda-lock.yml. Each lists, for every platform, the addresses of conda packages and of wheels.
#include "base/hash.hpp"
#include "cache/cache.hpp"
#include "describe/dependency_table.hpp"
#include "describe/formats.hpp"
#include "describe/pixi.hpp"
#include "describe/yaml.hpp"
#include "document/documents.hpp"

namespace envship::describe {
namespace {

/// Either lock's part for the target: "conda" has addresses, and "wheels" has name, version, location and sha256.
using Pick = Json (*)(const Json& lock, const Choices& choices, const fs::path& file);

Error lacks_platform(const fs::path& file, const Choices& choices) {
  return Error("{} has no packages for {}", file, choices.platform.conda_subdir())
      .hint("add \"{}\" to the project's platforms, and lock again", choices.platform.conda_subdir());
}

std::string text_in(const Json& table, const std::string& pointer) {
  const Json& value = at_path(table, pointer);
  return value.is_string() ? value.get<std::string>() : "";
}

Json pick_from_pixi_lock(const Json& lock, const Choices& choices, const fs::path& file) {
  std::map<std::string, const Json*> by_location;
  for (const Json& package : at_path(lock, "/packages")) {
    // Before version 6 the location had a key of its own.
    for (const auto* key : {"/conda", "/pypi", "/url", "/path"}) by_location.emplace(text_in(package, key), &package);
  }
  std::string platform = choices.platform.conda_subdir();
  const Json& environment =
      named_part(at_path(lock, "/environments"), pixi_environment(choices, file), "environment", file);
  for (const Json& named : at_path(lock, "/platforms")) {
    if (text_in(named, "/subdir") == platform && !at_path(environment, "/packages").contains(platform))
      platform = named.at("name");
  }
  Json picked{{"conda", Json::array()}, {"wheels", Json::array()}};
  for (const Json& entry : at_path(environment, "/packages/" + platform)) {
    const std::string location = text_in(entry, entry.contains("conda") ? "/conda" : "/pypi");
    if (location.empty() || !by_location.contains(location) || (entry.contains("conda") && !location.contains("://")))
      throw Error("{} has a package that envship cannot install: {}", file, to_text(entry))
          .hint("publish it to a channel, and lock again");
    const Json& package = *by_location[location];
    if (entry.contains("conda")) {
      picked["conda"].push_back(location + (package.contains("md5") ? "#" + text_in(package, "/md5") : ""));
    } else {
      picked["wheels"].push_back(
          Strings{text_in(package, "/name"), text_in(package, "/version"), location, text_in(package, "/sha256")});
    }
  }
  return picked;
}

Json pick_from_conda_lock(const Json& lock, const Choices& choices, const fs::path& file) {
  Json categories{{"main", true}};
  for (const Json& package : at_path(lock, "/package")) categories[package.value("category", "main")] = true;
  Strings wanted{"main"};
  wanted.append_range(choices.groups);
  wanted.append_range(choices.extras);
  for (const std::string& category : wanted) named_part(categories, category, "category", file);
  Json picked{{"conda", Json::array()}, {"wheels", Json::array()}};
  std::set<std::string> seen;  // A package has an entry for each of its categories.
  for (const Json& package : at_path(lock, "/package")) {
    const std::string url = text_in(package, "/url");
    if (text_in(package, "/platform") != choices.platform.conda_subdir() ||
        !std::ranges::contains(wanted, package.value("category", "main")) || !seen.insert(url).second)
      continue;
    if (text_in(package, "/manager") == "conda") {
      picked["conda"].push_back(url + "#" + text_in(package, "/hash/md5"));
    } else {
      picked["wheels"].push_back(
          Strings{text_in(package, "/name"), text_in(package, "/version"), url, text_in(package, "/hash/sha256")});
    }
  }
  return picked;
}

void read_locked(const fs::path& file, const Choices& choices, Pick pick, Description& into) {
  // A lock for several platforms takes longer to parse than all the rest of a submit.
  const std::string text = read_text(file);
  const Json picked = cache::memo(key_of("conda lock", text, choices.platform.arch, choices.groups, choices.extras),
                                  [&] { return pick(parse_yaml(text, file), choices, file); });
  if (picked.at("conda").empty()) throw lacks_platform(file, choices);
  into.conda = {.is_explicit = true};
  for (const std::string address : picked.at("conda"))
    into.conda->specs.push_back(expand_variables(address, choices.variables));
  for (const Strings wheel : picked.at("wheels"))
    into.wheels.push_back(locked_at(wheel.at(0), wheel.at(1), wheel.at(2), wheel.at(3), file.parent_path()));
}

void read_pixi_lock(const fs::path& file, const Choices& choices, Description& into) {
  read_locked(file, choices, pick_from_pixi_lock, into);
  // The variables are not in the lock.
  const fs::path manifest =
      file.parent_path() / (fs::exists(file.parent_path() / "pixi.toml") ? "pixi.toml" : "pyproject.toml");
  if (!fs::exists(manifest)) return;
  Description unlocked{.requirements = {.variables = choices.variables}};
  pixi_format.read(manifest, choices, unlocked);
  into.conda->variables = unlocked.conda->variables;
  into.requirements.index_options = unlocked.requirements.index_options;
}

void read_conda_lock(const fs::path& file, const Choices& choices, Description& into) {
  read_locked(file, choices, pick_from_conda_lock, into);
  const fs::path source = file.parent_path() / "environment.yml";
  if (!fs::exists(source) || !read_text(source).contains("variables")) return;
  Description unlocked{.requirements = {.variables = choices.variables}};
  environment_yml_format.read(source, choices, unlocked);
  into.conda->variables = unlocked.conda->variables;
}

}  // namespace

const Format pixi_lock_format{.usual_names = {"pixi.lock"},
                              .recognises = [](const fs::path&, std::string_view name) { return name == "pixi.lock"; },
                              .read = read_pixi_lock,
                              .has_extras_and_groups = true,
                              .is_lock = true};

const Format conda_lock_format{
    .usual_names = {"conda-lock.yml"},
    .recognises = [](const fs::path&,
                     std::string_view name) { return ends_with_any(name, {"conda-lock.yml", "conda-lock.yaml"}); },
    .read = read_conda_lock,
    .has_extras_and_groups = true,
    .is_lock = true};

}  // namespace envship::describe
