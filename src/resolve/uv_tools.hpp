// What envship uses uv for beside the user's own packages.
#pragma once

#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"

namespace envship::resolve {

/// uv's sentence for each requirement that an installed environment does not meet.
[[nodiscard]] Strings unmet_requirements(const fs::path& python);

/// Installs a package with its dependencies for Python 3.12, and returns the folder for PYTHONPATH.
[[nodiscard]] fs::path install_tool(const std::string& requirement);

[[nodiscard]] std::optional<fs::path> installed_pyspark(const std::string& version);
/// Installs pyspark, and returns its SPARK_HOME.
[[nodiscard]] fs::path install_pyspark(const std::string& version);

}  // namespace envship::resolve
