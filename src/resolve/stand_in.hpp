#pragma once

#include "base/error.hpp"
#include "base/process.hpp"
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
/// The command that resolves `requirements` with nothing but the stand-ins in `folder`.
[[nodiscard]] Command offline_compile(const Strings& requirements, const fs::path& folder, const Strings& flags);

}  // namespace envship::resolve
