#pragma once

#include "base/error.hpp"

namespace envship {

/// This program's own file.
[[nodiscard]] const fs::path& own_executable();
/// A file that is installed with envship, such as "bin/uv".
[[nodiscard]] fs::path helper(std::string_view name);
[[nodiscard]] fs::path launcher_for(std::string_view arch);

}  // namespace envship
