// Relative paths must find the project's files, and also those that Spark fetches into its container, some of them
// while the job runs. So Python stays in the container's folder, and the project's files come to it. They are copies,
// because jobs write beside and over their files, and the extracted project is shared with every later job.
#pragma once

#include "bundle/project_layout.hpp"

namespace envship::launcher {

/// Fills the current folder, once, and returns the folder in which Python is to run.
[[nodiscard]] fs::path enter_working_copy(const fs::path& tree, const bundle::ProjectLayout& layout);

}  // namespace envship::launcher
