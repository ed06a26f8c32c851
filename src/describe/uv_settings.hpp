// [tool.uv]. uv obeys it by itself; it is read here for what a lock must meet.
#pragma once

#include <optional>

#include "base/json.hpp"
#include "describe/requirements.hpp"

namespace envship::describe {

/// The root of the uv workspace that has the project in this folder as a member.
[[nodiscard]] std::optional<fs::path> workspace_around(const fs::path& project);

/// Unless one of them is the default, the last stands for the public index. Empty where the settings declare none.
[[nodiscard]] std::vector<Index> indexes_in_uv_settings(const Json& settings);

/// Notes the settings of a project, and those of its workspace's root.
void note_uv_settings(Requirements& requirements, const Json& document, const fs::path& folder);

}  // namespace envship::describe
