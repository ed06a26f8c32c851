#pragma once

#include "cluster/backend.hpp"
#include "pipeline/project_copy.hpp"
#include "pipeline/release.hpp"
#include "store/publish.hpp"

namespace envship::pipeline {

/// A release where its cluster can get it, and the plan that runs it.
struct Delivery {
  Release release;
  cluster::Plan plan;
  store::Published published;  ///< Its URI is that of the environment or the image, or empty if neither was needed.
  std::shared_ptr<ProjectCopy> copy;  ///< For a release whose driver is on this machine.
};

/// What the command does with the plan.
enum class Then : std::uint8_t {
  run,  ///< Spark is installed only for this.
  print,
  hand_to_session,  ///< It goes to a notebook, which uses it for as long as it lives.
  hand_to_tool,     ///< It is pasted into a scheduler or the like, which may use it for years.
};

/// Builds, checks, plans and uploads, and then says in one line what that took. A dry run uploads nothing.
[[nodiscard]] Delivery deliver(const config::Config& config, Stores& stores, const cluster::Backend& backend,
                               Then then);

/// Uploads what the store lacks of the release's manifest, or of `uploads`' part of it.
[[nodiscard]] store::Published publish(store::Store& store, const Release& release, const cluster::Uploads& uploads);

/// A word for the job, with which the name of its pin starts.
[[nodiscard]] std::string pin_label_for(const config::Config& config);
void say_pinned(const store::Published& published);

/// "nothing uploaded", or how much.
[[nodiscard]] std::string summary_of(const store::Published& published);

}  // namespace envship::pipeline
