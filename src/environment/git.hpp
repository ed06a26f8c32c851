#pragma once

#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"

namespace envship {

/// What git says of a folder's files. The paths are relative to that folder.
struct GitListing {
  Strings tracked;
  Strings untracked;  ///< Without those that are ignored.
};

/// The top of the working tree that holds the folder.
[[nodiscard]] std::optional<fs::path> repository_around(const fs::path& folder);

[[nodiscard]] GitListing ask_git(const fs::path& repository, const fs::path& folder);
/// Every tracked file of the repository, sorted.
[[nodiscard]] Strings tracked_files(const fs::path& repository);

struct Provenance {
  std::string commit;  ///< Empty before the first one.
  bool is_clean = false;
};

/// A tree is clean if no tracked file has changed, and git tracks each of the `inputs` that is a file in it.
[[nodiscard]] Provenance provenance_of(const fs::path& repository, const std::vector<fs::path>& inputs);

}  // namespace envship
