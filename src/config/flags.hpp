#pragma once

#include "environment/selection.hpp"
#include "spark/submission.hpp"

namespace envship::steps {

/// What the user has said, on the command line and then in a profile.
struct Options {
  // The environment
  std::string env;
  std::string conda_name;
  std::string python;
  Strings with;
  Strings without;
  Strings extras;
  Strings groups;
  Strings include;
  std::string mount;  ///< A folder that is shipped whole, and that relative paths find on every node.
  bool upgrade = false;
  Selection selection;

  // The cluster
  std::string profile;
  std::string target;
  std::string spark_version;
  std::string store;
  std::string store_url;
  std::string node_cache;
  std::string node_cache_volume;
  std::string image_base;
  std::string image_repository;
  std::string manager;  ///< What runs behind Livy.
  std::string server;
  spark::Submission submission;

  bool profile_applied = false;
  bool no_check = false;
  bool dry_run = false;
  bool with_secrets = false;  ///< The settings go to the Python module, and not to a screen.
};

/// Fills in what the user has not given, from the nearest envship.toml or [tool.envship].
void apply_profile(Options& options);

}  // namespace envship::steps
