#pragma once

#include <optional>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "environment/target.hpp"

namespace envship::source {

/// What the cluster asks of an environment. Empty when no cluster is in view.
struct ClusterNeeds {
  Version preferred_python{3, 12};
  Version oldest_python{3, 7};
  Version newest_python{3, 99};
  Strings constraints;            ///< Applied to packages that the user has not pinned.
  Strings arrow_packages;         ///< Added when the job uses pandas UDFs or Arrow.
  Version needs_setuptools_from;  ///< The first Python on which this Spark's Arrow code misses distutils.
};

/// Everything that decides which environment a source becomes.
struct Request {
  std::string python;
  Strings with;
  Strings without;  ///< Distributions to leave out.
  Strings extras;
  Strings groups;
  Target target;
  ClusterNeeds cluster;
  bool upgrade = false;
  bool for_cluster = false;  ///< pyspark and py4j then come from the cluster.
  bool lock_only = false;    ///< Resolve, but install no wheels.
  Json locked;               ///< The packages of an earlier lock, whose versions and commits stay where they can.
  std::optional<fs::path> job;
  fs::path mount;   ///< If set, the job's files are everything in this folder.
  Strings include;  ///< More of the job's folder, as paths or globs.
};

}  // namespace envship::source
