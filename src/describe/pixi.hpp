#pragma once

#include "base/json.hpp"
#include "describe/description.hpp"

namespace envship::describe {

/// Whether pixi's table in a pyproject.toml decides the project's environment.
[[nodiscard]] bool is_pixi_workspace(const Json& pyproject);
/// The name of the environment that --group or --extra picks.
[[nodiscard]] std::string pixi_environment(const Choices& choices, const fs::path& file);

}  // namespace envship::describe
