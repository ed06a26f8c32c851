#pragma once

#include "spark/submission.hpp"

namespace envship::config {

/// A command line as it was typed. Only the parser writes one, and only `merge` reads one.
struct Flags {
  std::string release;  ///< In place of the environment and the project.

  // The environment
  std::string env;
  std::string conda_name;
  std::string python;
  std::string user_site;
  Strings with;
  Strings without;
  Strings extras;
  Strings groups;
  bool upgrade = false;
  bool locked = false;
  bool slim = false;

  // The project. The job's file is in `submission`.
  std::string module;
  std::string console_script;
  Strings include;
  Strings bring_back;
  Strings exclude;
  Strings imported;
  std::string mount;
  std::string notebook_folder;
  std::string turn;
  bool replace_project = false;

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
  std::string manager;
  std::string server;
  Strings secrets;
  spark::Submission submission;

  bool no_check = false;
  bool dry_run = false;
  bool detach = false;
  bool with_secrets = false;
};

}  // namespace envship::config
