#pragma once

#include "environment/environment.hpp"

namespace envship::installed {

/// A binary with a run path of its own does not inherit the interpreter's. This points such a one at the environment's
/// lib folder, if it needs a library from there or was linked in the build cache. Any other file stays as it is.
void let_reach_libraries(File& binary, const std::string& arch,
                         const std::function<bool(const std::string&)>& is_in_lib);

}  // namespace envship::installed
