#pragma once

#include <functional>

#include "bundle/job_secrets.hpp"
#include "bundle/release_record.hpp"
#include "config/profile.hpp"
#include "environment/target.hpp"
#include "spark/installation.hpp"

namespace envship::config {

/// Which environment to ship.
struct Packages {
  std::string env;
  std::string conda_name;
  std::string python;
  std::string user_site;  ///< That of a notebook, whose own environment is shipped.
  Strings wheels;         ///< Of --with, as are the next two.
  Strings conda;
  Strings models;
  Strings tools;  ///< For `exec`, unless the environment has them.
  Strings without;
  Strings extras;
  Strings groups;
  bool upgrade = false;
  bool locked = false;
  bool slim = false;
  bool with_envship = false;  ///< The job installs packages as it runs.

  /// Takes one value of --with.
  void add(const std::string& package);
  [[nodiscard]] bool adds_any() const { return !wheels.empty() || !conda.empty() || !models.empty(); }
};

/// Which of the user's own files to ship, and which of them to run.
struct Code {
  enum class Ships : std::uint8_t {
    nothing,
    /// For a shell or a notebook. If their environment is a finished bundle, a project that it has is the one they
    /// want.
    project_if_none,
    project,
  };

  Ships ships = Ships::nothing;
  // At most one of these three is set.
  std::optional<fs::path> script;  ///< The job, unless it is a URI, which Spark fetches for itself.
  std::string module;
  std::string console_script;

  Strings include;
  Strings bring_back;  ///< conda-pack's kind of include, which only undoes an exclusion.
  Strings exclude;
  fs::path mount;            ///< The server's folder for a run. It is shipped whole.
  fs::path notebook_folder;  ///< In place of the working folder, which a notebook may change as it goes.
  Strings imported;          ///< The modules that the notebook has imported so far.
  std::string turn;          ///< Gives a live session a launcher of a new name, for a release that it has run before.
};

struct Cluster {
  std::string master;
  std::string deploy_mode;  ///< As it was given. Only a backend cares whether it is valid.
  /// Something other than envship starts the driver, such as Livy or Airflow. It sees none of this machine's files.
  bool submitted_elsewhere = false;
  std::string behind_livy;
  std::string own_way_for_secrets;  ///< Of a tool whose settings are printed.
  Version spark;
  bool spark_was_named = false;   ///< By a flag, the profile or the target.
  bool spark_is_assumed = false;  ///< The cluster has a Spark of its own, and nothing says which.
  std::string pyspark_pin;        ///< The project's.
  std::optional<spark::Installation> local_spark;
};

/// How the environment gets to the nodes.
struct Transport {
  std::string store;
  std::string store_url;
  std::string node_cache;
  std::string node_cache_volume;
  std::string image_base;
  std::string image_repository;
};

/// What --release names, as it stood when the command began.
struct NamedRelease {
  std::string store;  ///< Its URI.
  std::string uri;
  bundle::ReleaseRecord record;
};

/// Everything that the user has said, by flag, profile or variable. Nothing later reads one of those, or changes this.
struct Config {
  Surroundings here;
  std::string profile;
  /// If this is set, `packages` has only its URI, and `code` ships nothing.
  std::optional<NamedRelease> release;
  Packages packages;
  Code code;
  Target target;
  Cluster cluster;
  Transport transport;
  spark::Submission submission;
  Strings secret_names;  ///< Of --secret.
  bool check = true;
  bool dry_run = false;
  bool detach = false;
  bool with_secrets = false;  ///< The settings go to the Python module, and not to a screen.

  /// What people would call the job, with no suffix. Empty where there is none.
  [[nodiscard]] std::string job_name() const;
  /// Throws for one that is not set. Only a command that runs the job asks.
  [[nodiscard]] bundle::JobSecrets secrets() const;
};

/// What a command takes for granted where the user has said nothing.
struct Implied {
  std::string master;  ///< Of a tool that submits by itself, and so in cluster mode.
  std::string target;
  bool submitted_elsewhere = false;
  std::string own_way_for_secrets;
  Strings tools;
  bool is_interactive = false;  ///< There is no job, and yet the user's own modules will be imported.
};

/// What a master's address says about the rest.
struct MasterFacts {
  bool is_gateway = false;     ///< It takes a request and submits for itself, in cluster mode.
  bool lacks_spark_4 = false;  ///< Spark 4 has dropped it, so the embedded Spark is no guide to its version.
  bool runs_image = false;     ///< In cluster mode the job has the image's Spark, whichever one submits it.
};

/// What merging has to ask of the folders above this one.
struct Lookups {
  std::function<MasterFacts(const std::string& master)> facts_of;
  std::function<std::optional<spark::Installation>()> find_spark;
  std::function<std::string(const Config& so_far)> pyspark_pin = [](const Config&) { return ""; };
  /// Fetches a file from a store, with the settings so far.
  std::function<fs::path(const Config& so_far, const std::string& uri)> download;
  std::function<NamedRelease(const Config& so_far, const std::string& name)> find_release;
};

/// A flag wins over the profile, that over what is implied, that over Spark's defaults, and those over variables.
[[nodiscard]] Config merge(const Flags& typed, const Implied& implied, const Surroundings& here,
                           const Lookups& lookups);

}  // namespace envship::config
