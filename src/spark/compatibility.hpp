#pragma once

#include <map>

#include "base/text.hpp"
#include "base/version.hpp"

namespace envship::spark {

/// One entry of compatibility.toml.
struct Compatibility {
  Version oldest_python;
  Version preferred_python;
  Version newest_python;
  Version failing_python;  ///< The first that is certain to fail, if one is known.
  Version needs_setuptools_from;
  Strings constraints;
  std::map<std::string, std::string> works;
};

[[nodiscard]] Compatibility compatibility_of(const Version& spark);

}  // namespace envship::spark
