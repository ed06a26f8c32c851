#pragma once

#include "launcher/payload.hpp"

namespace envship::launcher {

/// Makes Python find the project as it would in the checkout. `tree` is the extracted project.
void enter_project(const fs::path& tree, const Payload& payload);

}  // namespace envship::launcher
