// Poetry's table in a pyproject.toml.
#pragma once

#include "base/json.hpp"
#include "describe/description.hpp"

namespace envship::describe {

void add_poetry_sources(Requirements& requirements, const Json& poetry);
void add_poetry_dependencies(Requirements& requirements, const Json& poetry, const fs::path& file,
                             const Choices& choices);

}  // namespace envship::describe
