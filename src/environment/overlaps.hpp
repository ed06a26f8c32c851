#pragma once

#include "environment/environment.hpp"

namespace envship {

/// Where packages hold one path with different contents, takes it from all but one, and says so. No format then has a
/// choice to make. A wheel wins over a conda package, that over loose files, and otherwise the later over the earlier.
void settle_overlaps(Environment& environment);

}  // namespace envship
