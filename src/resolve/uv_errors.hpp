#pragma once

#include "describe/requirements.hpp"
#include "environment/platform.hpp"
#include "resolve/indexes.hpp"

namespace envship::resolve {

/// What uv said, with the user's own files and lines in place of envship's, and the likely fix.
[[nodiscard]] Error explain_uv(std::string_view action, const std::string& said,
                               const describe::Requirements& requirements, const Indexes& indexes,
                               const Platform& target);

}  // namespace envship::resolve
