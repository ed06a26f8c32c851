#pragma once

#include "base/json.hpp"
#include "describe/description.hpp"
#include "environment/target.hpp"

namespace envship::resolve {

/// What the cluster's Spark asks of an environment. The defaults ask nothing.
struct SparkNeeds {
  Version preferred_python{3, 12};
  Version oldest_python{3, 7};
  Version newest_python{3, 99};
  Strings constraints;       ///< Applied to packages that the user has not pinned.
  Strings pyspark_versions;  ///< Packages that need pyspark get a release that suits the first of these that any does.
  Strings arrow_packages;    ///< Added when the job uses pandas UDFs or Arrow.
  Version needs_setuptools_from;  ///< The first Python on which this Spark's Arrow code misses distutils.
};

/// Everything that decides which environment a description becomes.
struct Request {
  describe::Choices choices;  ///< Those with which the description was read.
  std::string python;
  fs::path user_site;  ///< Its packages are added to an installed environment.
  Strings with_conda;
  Strings with_models;
  Strings without;  ///< Distributions to leave out.
  Target target;
  SparkNeeds spark;
  bool upgrade = false;
  bool for_cluster = false;     ///< The cluster then brings its own pyspark.
  bool lock_only = false;       ///< Resolve, but install no wheels.
  bool modules_only = false;    ///< The output can carry nothing but site-packages.
  bool must_be_locked = false;  ///< A lock that is missing or behind is an error.
  std::map<std::string, std::string> locked_models;
  Json locked;  ///< The entries of an earlier lock, whose versions and commits stay where they can.
};

}  // namespace envship::resolve
