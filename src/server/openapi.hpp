#pragma once

#include "server/http.hpp"

namespace envship::server {

/// The OpenAPI 3 description of the routes that have a summary.
[[nodiscard]] Json describe_api(const std::vector<Route>& routes);

}  // namespace envship::server
