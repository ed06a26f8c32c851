#pragma once

#include "base/error.hpp"
#include "base/json.hpp"

namespace envship::describe {

/// Every scalar is text, so that Python 3.10 does not become 3.1. Errors name the file and the line.
[[nodiscard]] Json parse_yaml(const std::string& text, const fs::path& origin);

}  // namespace envship::describe
