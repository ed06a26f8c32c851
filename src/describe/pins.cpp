#include "describe/pins.hpp"

#include "describe/dependency_table.hpp"
#include "describe/lock_outline.hpp"
#include "environment/environment.hpp"

namespace envship::describe {

void Pin::set_files(const Json& files) {
  for (const Json& file : files) hashes.push_back(file.at("hash"));
  newest_python = newest_python_among(files);
}

void add_pins(const std::vector<Pin>& pins, const fs::path& lock, Description& into) {
  for (const Pin& pin : pins) {
    note_locked(into, pin.name, pin.version, pin.newest_python);
    if (!pin.vcs.is_null()) {
      into.pins.append_range(parse_entries({{{"name", pin.name}, {"version", pin.version}, {"vcs", pin.vcs}}}));
      // The locked commit replaces the branch that the project names.
      Json commit{{"git", pin.vcs.at("url")}, {"rev", pin.vcs.at("commit-id")}};
      if (pin.vcs.contains("subdirectory")) commit["subdirectory"] = pin.vcs["subdirectory"];
      into.requirements.overrides.push_back(requirement_from(pin.name, commit));
      continue;
    }
    into.pins.push_back(pin.location.empty() ? parse_entries({{{"name", pin.name}, {"version", pin.version}}}).front()
                                             : locked_at(pin.name, pin.version, pin.location, "", lock.parent_path()));
    if (!into.pins.back().folder.empty()) continue;  // A folder is built as it stands.
    ProjectIndexes& indexes = into.requirements.indexes;
    const bool has_home = std::ranges::contains(indexes.list, pin.index, &Index::name) && !pin.index.empty();
    if (has_home) indexes.homes.emplace(pin.name, pin.index);
    // uv keeps a package to its index only if it is asked for by name.
    if (has_home && pin.is_always_needed) into.requirements.add(pin.name, lock, {});
    Json constraint = std::ranges::count(pins, pin.name, &Pin::name) > 1 ? pin.condition : Json::object();
    constraint["version"] = pin.version;
    constraint["hashes"] = pin.hashes;
    into.requirements.add(requirement_from(pin.name, constraint), std::format("{}: {}", lock, pin.name),
                          lock.parent_path(), Role::constraint);
  }
}

}  // namespace envship::describe
