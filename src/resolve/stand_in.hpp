#pragma once

#include "base/error.hpp"
#include "base/text.hpp"

namespace envship::resolve {

/// A package as the resolver sees it. uv then judges versions and markers by the standards, with no index.
struct StandIn {
  std::string name;
  std::string version;
  Strings depends;
};

/// Writes a wheel that has nothing but metadata into the folder, and returns its path.
fs::path write_stand_in(const StandIn& package, const fs::path& folder);

}  // namespace envship::resolve
