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
  std::vector<int> javas;
};

[[nodiscard]] Compatibility compatibility_of(const Version& spark);

/// Whether a Spark meets a pin such as ">=3.4,<4". A series does if any of its releases would.
[[nodiscard]] bool meets_pin(const Version& spark, const std::string& pin);
/// `usual` if that meets the pin, and otherwise the newest Spark that does. It is a series where any release will do.
[[nodiscard]] Version version_for_pin(const std::string& pin, const Version& usual);
/// The releases that pyspark may have on a cluster with this Spark, from the safest guess to the boldest.
[[nodiscard]] Strings likely_versions(const Version& spark, const std::string& pin);

/// Throws for a Maven package or jar whose Scala suffix does not suit the cluster. `scala` is empty if unknown.
void require_scala(const Submission& submission, const Version& spark, const Version& scala);

}  // namespace envship::spark
