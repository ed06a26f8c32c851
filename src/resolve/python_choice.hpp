#pragma once

#include "resolve/request.hpp"

namespace envship::resolve {

/// The version to install: --python, else the project's .python-version, else the one nearest to the cluster's
/// favourite that `requires_python` allows.
[[nodiscard]] std::string choose_python(const Request& request, const std::string& requires_python,
                                        const fs::path& folder);

/// "3.12" for --python 3.12 or python3.12. Nothing for a path.
[[nodiscard]] std::optional<std::string> requested_version(const Request& request);

}  // namespace envship::resolve
