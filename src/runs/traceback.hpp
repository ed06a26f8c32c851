#pragma once

#include "base/error.hpp"

namespace envship::runs {

/// The last Python traceback in a job's output, with those that led to it, or nothing. The frames of pyspark and of
/// envship's starter are left out, and the project's files have the paths that they have under `checkout`.
[[nodiscard]] std::string last_traceback(std::string_view output, const fs::path& checkout);

}  // namespace envship::runs
