// Where a command's output may go, and how it gets there.
#pragma once

#include <vector>

#include "base/error.hpp"

namespace envship::output {

/// Throws where writing `path` would replace a device or the like, or any of `inputs`. No flag overrules this.
void require_replaceable(const fs::path& path, const std::vector<fs::path>& inputs = {});

/// Moves a finished file or folder to `path`. If that replaces one, the new one is on disk first, so that a power cut
/// leaves one of the two.
void put_in_place(const fs::path& made, const fs::path& path);

}  // namespace envship::output
