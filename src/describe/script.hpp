#pragma once

#include <optional>

#include "base/error.hpp"
#include "base/json.hpp"

namespace envship::describe {

/// The TOML in a script's `# /// script` block (PEP 723).
[[nodiscard]] std::optional<Json> script_block(const fs::path& script);

}  // namespace envship::describe
