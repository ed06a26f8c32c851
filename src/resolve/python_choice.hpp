#pragma once

#include "resolve/resolve.hpp"

namespace envship::resolve {

/// The version to install: --python, else the project's .python-version, else the one nearest to the cluster's
/// favourite that the project allows and that its pins have wheels for.
[[nodiscard]] std::string choose_python(const Order& order);

[[nodiscard]] bool allows_some_python(const std::string& requires_python);

/// "3.12" for --python 3.12 or python3.12. Nothing for a path.
[[nodiscard]] std::optional<std::string> requested_version(const Request& request);

}  // namespace envship::resolve
