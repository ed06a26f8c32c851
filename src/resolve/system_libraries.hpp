// Nodes have little but glibc. The other libraries that packages expect of a machine come from conda-forge.
#pragma once

#include "base/process.hpp"
#include "environment/environment.hpp"
#include "environment/platform.hpp"

namespace envship::resolve {

/// Adds those that the wheels' binaries ask for and the environment lacks, but for any in `without`, and says so.
void add_system_libraries(Environment& environment, const Platform& target, const Strings& without);

[[nodiscard]] bool is_known_library(const std::string& library);
/// Whether envship knows what this distribution's source needs to build.
[[nodiscard]] bool builds_with_library(const std::string& distribution);
/// Installs what the sources of these distributions need, and returns the variables with which their builds find it.
[[nodiscard]] Variables variables_to_build(const Strings& distributions);

}  // namespace envship::resolve
