#pragma once

#include "cluster/backend.hpp"
#include "pipeline/release.hpp"
#include "store/publish.hpp"

namespace envship::pipeline {

/// A release where its cluster can get it, and the plan that runs it.
struct Delivery {
  Release release;
  cluster::Plan plan;
  store::Published published;  ///< Its URI is that of the environment or the image, or empty if neither was needed.
};

/// Whether this command goes on to start the job. Spark is installed only for that.
enum class Then : std::uint8_t { run, print };

/// Builds, checks, plans and uploads, and then says in one line what that took. A dry run uploads nothing.
[[nodiscard]] Delivery deliver(const config::Config& config, Stores& stores, const cluster::Backend& backend,
                               Then then);

/// Uploads what the store lacks of the release's manifest, or of `uploads`' part of it.
[[nodiscard]] store::Published publish(store::Store& store, const Release& release, const cluster::Uploads& uploads);

/// "nothing uploaded", or how much.
[[nodiscard]] std::string summary_of(const store::Published& published);

}  // namespace envship::pipeline
