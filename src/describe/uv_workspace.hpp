#pragma once

#include <optional>

#include "base/error.hpp"

namespace envship::describe {

/// The root of the uv workspace that has the project in this folder as a member.
[[nodiscard]] std::optional<fs::path> workspace_around(const fs::path& project);

}  // namespace envship::describe
