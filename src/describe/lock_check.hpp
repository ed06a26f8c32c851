#pragma once

#include <optional>

#include "describe/lock.hpp"
#include "describe/requirements.hpp"
#include "environment/environment.hpp"

namespace envship::describe {

/// The lines that a lock of these requirements must meet. A constraint counts only where its package is `installed`.
[[nodiscard]] Strings lines_to_meet(const Requirements& requirements,
                                    const std::map<std::string, std::string>& installed);

/// The first requirement that the `locked` packages do not meet, judged without an index. `installed` says what
/// their extras need. A line with a marker or an address cannot be judged, and passes.
[[nodiscard]] std::optional<std::string> first_unmet(const Strings& requirements, const LockedPackages& locked,
                                                     std::span<const Package> installed);

}  // namespace envship::describe
