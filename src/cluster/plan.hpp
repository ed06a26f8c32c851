#pragma once

#include "base/process.hpp"
#include "bundle/manifest.hpp"
#include "spark/submission.hpp"

namespace envship::cluster {

/// What must be in the store before the launch.
struct Uploads {
  bundle::Manifest manifest;    ///< With those of its layers that the store lacks.
  std::vector<fs::path> files;  ///< Launchers, scripts and the user's own files.
  std::string pin_label;        ///< Empty unless they are to stay until someone says otherwise.
};

/// Where the nodes, and a driver on this machine, find the environment.
struct Locations {
  std::string local_launcher;  ///< Its path on this machine.
  std::string installed;       ///< A path at which every node has the launcher, from a shared mount or an image.
  std::string launcher;        ///< For Spark to ship: a local path or a URI.
  std::string boot_archive;    ///< The same in a tar.gz, where a plain file would lose its execute bit.
  Strings layers;              ///< For Spark to ship. Empty where the launcher reads them from a shared mount.
};

/// What starts the job: a program on this machine or, if there is a `request`, a server's API.
struct Launch {
  Command command;
  Json request;
  /// Written before the command runs, so that secret settings stand in no argument list.
  spark::PrivateFiles private_files;
  Strings secret_variables;  ///< Those of the command's whose values must not be shown.
};

/// Everything that a run does. `--dry-run` prints it, `conf` renders it, and a real run executes it.
struct Plan {
  std::optional<Uploads> uploads;
  Locations locations;
  spark::Submission submission;  ///< The user's, with envship's settings merged in.
  /// Spark 4 starts some workers beside the driver, by the executors' relative path. If this is set, it is that path,
  /// and must lead to the local launcher while the driver runs.
  std::string driver_link;
  std::string run_name;  ///< By which the job is found again on the cluster.
  Launch launch;
};

/// The plan for people and programs to read, with no secret in it.
[[nodiscard]] Json to_print(const Plan& plan);

}  // namespace envship::cluster
