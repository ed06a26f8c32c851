#pragma once

#include "bundle/manifest.hpp"

namespace envship::launcher {

/// Sets this process's variables for the environment at `prefix`. None of them redirects another program's
/// libraries, so the node's own tools still work when a job starts them.
void activate(const bundle::Manifest& manifest, const fs::path& prefix);

/// Lets Python import the job's own code, and links its files into the folders that the manifest names.
void expose_job(const bundle::Manifest& manifest, const fs::path& job);

}  // namespace envship::launcher
