#pragma once

#include "check/check.hpp"
#include "config/config.hpp"
#include "output/encoded.hpp"
#include "resolve/build.hpp"

namespace envship::steps {

/// Finds the source, and says which it took.
[[nodiscard]] source::Origin choose_origin(const Context& context);
/// The environment with every file at hand. A bundle is extracted for it.
[[nodiscard]] source::Built build_environment(Context& context, const source::Origin& origin,
                                              const source::Request& request);

/// A bundle that is ready to ship.
class Prepared {
 public:
  /// A finished bundle is taken as it is, unless `extracted` asks for its files.
  Prepared(Context& context, const source::Origin& origin, bool for_cluster, bool extracted = false);

  source::Built built;
  LocalBundle bundle;
  output::Statistics statistics;
  bool has_files = true;        ///< False where `built` is only a finished bundle's outline.
  bool has_interpreter = true;  ///< False where the job runs on the nodes' own Python.
  std::string origin_store;     ///< Of a published environment.

  /// The layer as a file in the build cache, downloaded if need be.
  [[nodiscard]] fs::path layer_file(const bundle::LayerRef& layer) const;
  /// The same, with the permissions that a store is to give it.
  [[nodiscard]] fs::path file_to_publish(const bundle::LayerRef& layer) const;
  void verify_layers() const;
  /// A launcher that can start on this machine. `folder` is where nodes can read the layers, if there is such a place.
  [[nodiscard]] fs::path local_launcher(const std::string& folder = "") const;

 private:
  Context& context_;
  bool job_is_private_ = false;
};

/// The manifest and layers of a bundle or a published environment. The latter's layers have no places yet.
[[nodiscard]] LocalBundle open_finished(Context& context, const source::Origin& origin);
[[nodiscard]] bool is_finished(const source::Origin& origin);

[[nodiscard]] check::Subject subject_of(const Context& context, const source::Built& built);
/// `runs_here` says that the layers will be needed on this machine in any case.
[[nodiscard]] check::Findings check_prepared(const Context& context, const Prepared& prepared, bool runs_here = false);
/// The checks before shipping, unless --no-check was given.
void enforce_checks(const Context& context, const Prepared& prepared, bool runs_here = false);
/// Shows the warnings, and throws if anything is certain to fail.
void enforce(const check::Findings& findings);

/// "12 packages, 61.0 MB (210.3 MB unpacked), 11 reused"
[[nodiscard]] std::string describe(const output::Statistics& statistics, std::uint64_t packed_size);

}  // namespace envship::steps
