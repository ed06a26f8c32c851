#pragma once

#include "bundle/manifest.hpp"

namespace envship::launcher {

/// Sets this process's variables for the environment at `prefix`. None of them redirects another program's
/// libraries, so the node's own tools still work when a job starts them.
void activate(const bundle::Manifest& manifest, const fs::path& prefix);

}  // namespace envship::launcher
