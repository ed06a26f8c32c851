#pragma once

#include "bundle/manifest.hpp"

namespace envship::launcher {

/// Throws, with what is needed and what was found, where this node cannot run the environment's binaries.
void require_suitable_node(const bundle::Manifest& manifest);

}  // namespace envship::launcher
