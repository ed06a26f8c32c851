// Releases in a store: making one, finding one by its name, and copying one to another store.
#pragma once

#include "pipeline/release.hpp"
#include "store/publish.hpp"

namespace envship::pipeline {

/// Nothing for an environment that has no job.
[[nodiscard]] std::optional<bundle::ReleaseRecord> record_of(const config::Config& config, const Release& release);

/// `name` is a release's URI, or a tag or an id in the store that the user has named.
[[nodiscard]] config::NamedRelease look_up_release(Stores& stores, const std::string& name);

/// Uploads what `to` lacks of the release.
[[nodiscard]] store::Published copy_release(Stores& stores, const config::NamedRelease& named, store::Store& to);

}  // namespace envship::pipeline
