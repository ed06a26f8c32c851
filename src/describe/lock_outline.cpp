#include "describe/lock_outline.hpp"

#include "base/hash.hpp"
#include "cache/cache.hpp"
#include "document/documents.hpp"
#include "environment/environment.hpp"

namespace envship::describe {

Json outline_of_lock(const fs::path& file, const std::function<Json(const Json& lock)>& outline) {
  const std::string text = read_text(file);
  return cache::memo(key_of("outline", file.native(), text), [&] { return outline(parse_toml(text, file.native())); });
}

Version newest_python_among(const Json& files) {
  Version newest;
  for (const Json& file : files) {
    const std::string name = file.value("file", file.value("url", file.value("path", "")));
    const Strings tags = split(fs::path(name).filename().native(), "-");
    if (!name.ends_with(".whl") || tags.size() < 5 || !contains_any(tags.back(), {"linux", "any"})) continue;
    const std::string& abi = tags[tags.size() - 2];
    if (one_of(abi, {"none", "abi3"})) return {};
    if (abi.starts_with("cp3")) newest = std::max(newest, Version(3, Version(abi.substr(3))[0]));
  }
  return newest;
}

void note_locked(Description& into, const std::string& name, const std::string& version, const Version& newest_python) {
  if (name == "pyspark") into.locked_pyspark = version;
  // A lock may have a later version of the package for later Pythons.
  const auto [known, is_first] = into.newest_pythons.emplace(name, newest_python);
  if (!known->second.empty())
    known->second = newest_python.empty() ? Version() : std::max(known->second, newest_python);
}

Json outline_of_packages(const Json& packages) {
  Json outline = Json::array();
  for (const Json& package : packages) {
    outline.push_back(Strings{normal_name(package.value("name", "")), package.value("version", ""),
                              newest_python_among(at_path(package, "/wheels")).str()});
  }
  return outline;
}

void note_locked(Description& into, const Json& outlined_packages) {
  for (const Json& package : outlined_packages) note_locked(into, package.at(0), package.at(1), package.at(2));
}

}  // namespace envship::describe
