// Project files become requirements: PEP 621, Poetry, Pipenv and PEP 723.
#pragma once

#include "describe/requirements.hpp"
#include "resolve/request.hpp"

namespace envship::source {

/// False for a pyproject.toml that only configures tools.
[[nodiscard]] bool declares_dependencies(const Json& pyproject);
/// The TOML in a script's `# /// script` block.
[[nodiscard]] std::optional<Json> script_block(const fs::path& script);

void add_script(Requirements& requirements, const fs::path& script);
void add_project(Requirements& requirements, const fs::path& pyproject, const Request& request);
void add_poetry_lock(Requirements& requirements, const fs::path& lock, const Request& request);
void add_pipfile(Requirements& requirements, const fs::path& pipfile, const Request& request);
void add_pipfile_lock(Requirements& requirements, const fs::path& lock, const Request& request);

}  // namespace envship::source
