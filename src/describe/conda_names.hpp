#pragma once

#include <optional>

#include "base/environ.hpp"
#include "base/error.hpp"

namespace envship::describe {

/// The prefix that `conda activate NAME` would choose, found without running conda.
[[nodiscard]] std::optional<fs::path> conda_prefix_named(const std::string& name, const Environ& variables);

}  // namespace envship::describe
