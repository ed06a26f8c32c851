#include "describe/source_tree.hpp"

#include "base/file.hpp"
#include "document/documents.hpp"
#include "environment/environment.hpp"

namespace envship::describe {

SourceTree::SourceTree(const fs::path& folder) : folder_(folder) {
  if (fs::is_regular_file(folder / "pyproject.toml")) pyproject_ = read_toml(folder / "pyproject.toml");
  for (const auto* name : {"pyproject.toml", "setup.py", "setup.cfg", "hatch_build.py", "pdm_build.py", "build.py"}) {
    if (fs::is_regular_file(folder / name)) build_files_ += read_file(folder / name) + "\n";
  }
}

std::string SourceTree::name() const {
  for (const auto* key : {"/project/name", "/tool/poetry/name"}) {
    if (const Json& name = at_path(pyproject_, key); name.is_string()) return normal_name(name.get<std::string>());
  }
  return normal_name(setuptools_value("name"));
}

std::string SourceTree::setuptools_value(const std::string& key) const {
  auto sections = read_ini(folder_ / "setup.cfg");
  for (const auto* section : {"metadata", "options"}) {
    if (sections[section].contains(key)) return sections[section][key];
  }
  const std::string call = cut(try_read_file(folder_ / "setup.py").value_or(""), "setup(").second;
  std::string dense = join(split(call), "");
  std::ranges::replace(dense, '\'', '"');
  return cut(cut("," + dense, std::format(",{}=\"", key)).second, "\"").first;
}

bool SourceTree::states(const char* field) const {
  // Poetry's own backend reads nothing but its table.
  if (at_path(pyproject_, "/build-system/build-backend") == "poetry.core.masonry.api") return true;
  return pyproject_.contains("project") && !std::ranges::contains(at_path(pyproject_, "/project/dynamic"), field);
}

bool SourceTree::states_dependencies() const { return states("dependencies") && states("optional-dependencies"); }

bool SourceTree::states_version() const { return states("version"); }

}  // namespace envship::describe
