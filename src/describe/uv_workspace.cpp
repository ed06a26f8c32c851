#include "describe/uv_workspace.hpp"

#include "base/file.hpp"
#include "document/documents.hpp"

namespace envship::describe {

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

}  // namespace envship::describe
