// Whether a lock still meets the file that it was made from.
#pragma once

#include <optional>

#include "describe/description.hpp"
#include "environment/environment.hpp"

namespace envship::resolve {

/// The first line of `file` that the `locked` packages do not meet, by PEP 440 and PEP 508. `environment` has those
/// that are installed, and so says what their extras need, and what a folder needs now. `ignored` are not looked for.
[[nodiscard]] std::optional<std::string> first_unmet(const describe::Requirements& file,
                                                     const describe::LockedPackages& locked,
                                                     const Environment& environment, const Platform& target,
                                                     const Strings& ignored);

/// The first spec of `file` that an explicit list does not meet.
[[nodiscard]] std::optional<std::string> first_unmet(const describe::CondaPackages& file,
                                                     const describe::CondaPackages& locked);

}  // namespace envship::resolve
