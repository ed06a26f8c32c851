#pragma once

#include <map>

#include "base/text.hpp"
#include "base/version.hpp"
#include "spark/submission.hpp"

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

/// Throws for a Maven package or jar whose Scala suffix does not suit the cluster. `scala` is empty if unknown.
void require_scala(const Submission& submission, const Version& spark, const Version& scala);

}  // namespace envship::spark
