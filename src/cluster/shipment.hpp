#pragma once

#include "bundle/manifest.hpp"
#include "spark/installation.hpp"
#include "spark/properties.hpp"

namespace envship::cluster {

/// The project's side of a launch.
struct Job {
  std::string title;
  std::optional<fs::path> script;  ///< A driver on this machine runs it where it is.
  /// A file that starts the job from the shipped project, wherever Spark puts it. Unset for a shell or a notebook.
  std::function<fs::path()> starter;
  std::string in_image;
  fs::path checkout;
  fs::path driver_folder;  ///< Empty for the working folder.
  /// Another tool will start the JVM, in a folder of its choice, so each Python has to move to `driver_folder` itself.
  bool moves_itself = false;
};

/// An image that holds the environment and the job.
struct Image {
  std::string reference;
  std::string python;
};

/// What a plan is made for: a release, and the place that it goes to. The files are asked for only if the plan names
/// them, since a layer may have to be downloaded first.
struct Shipment {
  bundle::Manifest manifest;
  Job job;

  std::string store_uri;
  spark::Properties store_settings;  ///< What Spark needs in order to read the store.
  Image image;

  spark::Installation spark;
  std::string run_name;
  fs::path private_file;  ///< A free name in a folder that no one else can read.

  /// `shared_layers` is a folder in which every node can read the layers, or is empty.
  std::function<fs::path(const std::string& shared_layers)> launcher;
  /// The same, with every layer at hand on this machine.
  std::function<fs::path(const std::string& shared_layers)> local_launcher;
  std::function<fs::path(const fs::path& launcher)> boot_archive;
  std::function<fs::path(const bundle::LayerRef&)> layer_file;
  /// A file with this name and text that anyone may read.
  std::function<fs::path(const std::string& name, std::string_view text)> public_file;
};

}  // namespace envship::cluster
