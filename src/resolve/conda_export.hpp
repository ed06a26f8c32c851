#pragma once

#include "resolve/micromamba.hpp"

namespace envship::resolve {

/// `conda env export` pins each package's build, and a build exists for one system alone. Returns the request with
/// only the versions, and without that system's runtimes. `left_out` gets what went.
[[nodiscard]] CondaRequest with_versions_only(CondaRequest request, Strings& left_out);

/// Whether solving failed for want of a build that the request pins, or of another system's runtime.
[[nodiscard]] bool lacks_pinned_build(const CondaRequest& request, const Unsolvable& failure);

}  // namespace envship::resolve
