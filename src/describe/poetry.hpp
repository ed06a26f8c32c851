// Poetry's table in a pyproject.toml.
#pragma once

#include "base/json.hpp"
#include "describe/description.hpp"

namespace envship::describe {

void add_poetry_sources(Requirements& requirements, const Json& poetry);
void add_poetry_dependencies(Requirements& requirements, const Json& poetry, const fs::path& file,
                             const Choices& choices);

/// Beside standard dependencies, Poetry's table only adds to them: a path, a repository or a narrower version.
void add_poetrys_details(Requirements& requirements, const Json& poetry, const fs::path& file);

}  // namespace envship::describe
