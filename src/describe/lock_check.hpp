#pragma once

#include <optional>

#include "base/json.hpp"
#include "environment/environment.hpp"

namespace envship::source {

/// The first requirement that the `locked` packages do not meet, judged without an index. `installed` says what
/// their extras need. A line with a marker or an address cannot be judged, and passes.
[[nodiscard]] std::optional<std::string> first_unmet(const Strings& requirements, const Json& locked,
                                                     std::span<const Package> installed);

}  // namespace envship::source
