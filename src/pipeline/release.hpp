#pragma once

#include "output/encoded.hpp"
#include "pipeline/build.hpp"

namespace envship::pipeline {

/// An environment and a project, packed as layers under one content address.
struct Release {
  /// How much of the environment `built` has.
  enum class Detail : std::uint8_t {
    files,
    outline,         ///< Of a finished bundle, which is shipped as it is: only what its manifest lists.
    no_interpreter,  ///< The job runs on the nodes' own Python.
  };

  Built built;
  Detail detail = Detail::files;
  LocalBundle bundle;
  output::Statistics statistics;
  store::Store* home = nullptr;             ///< Of a published environment.
  std::optional<std::string> private_file;  ///< One of the project's, for whose sake its layer is private in a store.

  /// The layer as a file in the build cache, downloaded if need be.
  [[nodiscard]] fs::path layer_file(const bundle::LayerRef& layer) const;
  /// The same, with the permissions that a store is to give it.
  [[nodiscard]] fs::path file_to_publish(const bundle::LayerRef& layer) const;
  /// A launcher that can start on this machine. `shared_layers` is where nodes can read the layers, if anywhere.
  [[nodiscard]] fs::path local_launcher(const std::string& shared_layers = "") const;
};

[[nodiscard]] Release make_release(const config::Config& config, Stores& stores, const describe::Source& source,
                                   const Goal& goal = {});

/// A release as it was published. Only its manifest is read.
[[nodiscard]] Release open_release(Stores& stores, const config::NamedRelease& named);

/// "12 packages, 61.0 MB (210.3 MB unpacked), 11 reused"
[[nodiscard]] std::string summary_of(const output::Statistics& statistics, std::uint64_t packed_size);
/// The same, and "34 project files (1 over 10 MB left behind)".
[[nodiscard]] std::string summary_of(const Release& release);

}  // namespace envship::pipeline
