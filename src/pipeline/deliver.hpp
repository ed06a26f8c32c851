#pragma once

#include "pipeline/build.hpp"

namespace envship::steps {

struct Shipped {
  spark::Submission submission;  ///< The user's, with envship's settings merged in.
  spark::Artifact artifact;
  std::string published;  ///< The environment's URI, or the image.
  std::size_t uploaded = 0;
  std::uint64_t uploaded_bytes = 0;
};

/// Puts the bundle where this cluster can get it, and works out the settings. A dry run uploads nothing.
[[nodiscard]] Shipped ship(Context& context, const spark::Cluster& cluster, const Prepared& prepared);

/// Throws, before anything is built, where the options cannot lead to a running job.
void require_shippable(const Context& context, const spark::Cluster& cluster);

}  // namespace envship::steps
