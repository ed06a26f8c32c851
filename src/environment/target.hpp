#pragma once

#include <string>
#include <string_view>

#include "environment/platform.hpp"

namespace envship {

/// The cluster's nodes.
struct Target {
  Platform platform;
  bool chosen = false;  ///< Named by the user, and not the default.
  Version spark;        ///< What a managed platform runs, if the target is one,
  Version python;       ///< and the Python that it has.
};

/// Takes a preset, an architecture, a glibc version or several of them joined by dashes, or the name of a cluster
/// that `doctor` has seen. An empty text gives the default.
[[nodiscard]] Target parse_target(std::string_view text);

/// Makes `name` a target. It is kept with the user's settings, since a cache may be cleared.
void save_target(const std::string& name, const Target& target);
[[nodiscard]] bool has_saved_target(const std::string& name);

}  // namespace envship
