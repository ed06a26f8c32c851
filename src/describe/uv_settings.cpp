#include "describe/uv_settings.hpp"

#include "base/file.hpp"
#include "describe/dependency_table.hpp"
#include "document/documents.hpp"
#include "environment/environment.hpp"
#include "net/url.hpp"

namespace envship::describe {
namespace {

void note_uv_source(Requirements& requirements, const std::string& name, Json source, const fs::path& base) {
  if (source.value("workspace", false)) requirements.members.insert(normal_name(name));
  if (source.contains("index") && !source.contains("marker") && !source.contains("extra"))
    requirements.uv_indexes.homes[normal_name(name)] = source["index"];
  if (source.contains("marker")) source["markers"] = source["marker"];
  if (source.contains("path")) source["url"] = net::file_url(full_path(base / source.value("path", "")));
  source.erase("path");
  if (source.contains("git") || source.contains("url"))
    requirements.left_to_uv.push_back(requirement_from(name, source));
}

void note_uv_limits(Requirements& requirements, const Json& settings, const fs::path& base) {
  for (const Json& line : at_path(settings, "/override-dependencies")) {
    if (line.is_string()) requirements.uv_overrides.push_back(line);
  }
  for (const Json& line : at_path(settings, "/exclude-dependencies")) {
    if (line.is_string()) requirements.replaced.insert(name_in(line.get<std::string>()));
  }
  for (const Json& line : at_path(settings, "/constraint-dependencies"))
    requirements.add(line.get<std::string>(), base / "pyproject.toml", base, Role::constraint);
}

}  // namespace

std::optional<fs::path> workspace_around(const fs::path& project) {
  for (fs::path root = project; root.has_relative_path();) {
    root = root.parent_path();
    if (!try_read_file(root / "pyproject.toml").value_or("").contains("workspace")) continue;
    const Json workspace = at_path(read_toml(root / "pyproject.toml"), "/tool/uv/workspace");
    const auto lists_it = [&](const char* list) {
      return std::ranges::any_of(at_path(workspace, list), [&](const Json& pattern) {
        return std::ranges::contains(expand_glob(root / pattern.get<std::string>()), project, full_path);
      });
    };
    if (workspace.is_object())
      return lists_it("/members") && !lists_it("/exclude") ? std::optional(root) : std::nullopt;
  }
  return std::nullopt;
}

std::vector<Index> indexes_in_uv_settings(const Json& settings) {
  std::vector<Index> list;
  bool has_default = settings.contains("index-url");
  for (const Json& index : at_path(settings, "/index")) {
    list.push_back({.name = index.value("name", ""),
                    .url = index.value("url", ""),
                    .is_explicit = index.value("explicit", false)});
    has_default = has_default || index.value("default", false);
  }
  for (const auto* key : {"/extra-index-url", "/index-url"}) {
    for (const Json& url : at_path(settings, key)) list.push_back({.url = url});
  }
  if (!list.empty() && !has_default) list.emplace_back();
  return list;
}

void note_uv_settings(Requirements& requirements, const Json& document, const fs::path& folder) {
  std::vector<std::pair<Json, fs::path>> settings{{at_path(document, "/tool/uv"), folder}};
  if (const auto root = workspace_around(folder))
    settings.emplace_back(at_path(read_toml(*root / "pyproject.toml"), "/tool/uv"), *root);
  auto without_source = requirements.left_to_uv | std::views::transform(name_in) | std::ranges::to<std::set>();
  for (const auto& [uv, base] : settings) {
    note_uv_limits(requirements, uv, base);
    requirements.uv_indexes.list.append_range(indexes_in_uv_settings(uv));
    for (const auto& [name, sources] : at_path(uv, "/sources").items()) {
      if (without_source.erase(normal_name(name)) == 0) continue;
      for (const Json& source : alternatives_in(sources)) note_uv_source(requirements, name, source, base);
    }
  }
}

}  // namespace envship::describe
