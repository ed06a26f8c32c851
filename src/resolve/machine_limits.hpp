#pragma once

#include "describe/requirements.hpp"

namespace envship::resolve {

/// Adds the files of constraints, overrides and exclusions that pip's settings and uv's variables name. They are read
/// here, like any other, so that their text is part of every key.
void add_machine_limits(describe::Requirements& requirements, const fs::path& working_folder);

}  // namespace envship::resolve
