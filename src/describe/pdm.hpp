// PDM's table in a pyproject.toml.
#pragma once

#include "base/json.hpp"
#include "describe/requirements.hpp"

namespace envship::describe {

void add_pdm_settings(Requirements& requirements, const Json& pdm);
/// Returns false where PDM's own table has no such group.
bool add_pdm_group(Requirements& requirements, const Json& document, const std::string& group, const fs::path& file);
/// PDM and Hatch each have a word for the project's folder in an address.
[[nodiscard]] std::string with_project_root(const std::string& line, const fs::path& folder);

}  // namespace envship::describe
