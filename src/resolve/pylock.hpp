// Changes to the `packages` array of a pylock.toml.
#pragma once

#include <set>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace envship::resolve {

[[nodiscard]] Json new_pylock(Json packages, const Version& python = {});

/// A lock's packages with absolute paths, no credentials and nothing editable, fit to be kept and used anywhere.
[[nodiscard]] Json portable_packages(const Json& lock, const fs::path& folder);
/// The packages with their paths relative to the folder that the lock is written to.
[[nodiscard]] Json relative_to(Json packages, const fs::path& folder);
/// What an earlier resolution says about the next: versions and commits.
[[nodiscard]] Json versions_only(const Json& packages);

/// Leaves each package only the files that the user's hashes allow. The installer then verifies them.
void obey_hashes(Json& packages, const std::map<std::string, std::set<std::string>>& allowed, bool required);
/// Gives each address the credentials that one of `secrets` has for its server.
void restore_credentials(Json& packages, const Strings& secrets);

}  // namespace envship::resolve
