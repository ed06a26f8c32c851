// pyspark talks to its JVM through py4j, in a protocol that changes with each release. So both must be the cluster's
// own, and a copy in the environment could only get in their way.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace envship {

inline constexpr std::array<std::string_view, 2> cluster_packages{"pyspark", "py4j"};

/// Takes the name of a distribution or of a top-level module, which for these are the same.
[[nodiscard]] inline bool comes_from_cluster(std::string_view name) {
  return std::ranges::contains(cluster_packages, name);
}

}  // namespace envship
