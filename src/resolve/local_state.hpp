// What a result depends on among this machine's files. Each function returns a text that changes whenever they do.
#pragma once

#include "base/environ.hpp"
#include "describe/lock.hpp"

namespace envship::resolve {

/// The archives and folders on this machine that a locked package comes from.
[[nodiscard]] std::vector<fs::path> local_paths_of(const describe::LockedPackage& package);

/// Of an archive, or of all that a build of a folder may read. A backend is any program, so that is the whole tree
/// with what its links lead to, and whatever else its build files name: paths outside it, variables, and git.
[[nodiscard]] std::string contents_state(const fs::path& path, const Environ& variables);

/// What the resolver asks of a folder. Nothing constrains the version of the project itself.
enum class Asked : std::uint8_t { dependencies, dependencies_and_version };
[[nodiscard]] bool metadata_is_computed(const fs::path& path, Asked asked);
/// Of pyproject.toml alone where that states the metadata, so that an edit of the code resolves nothing again.
[[nodiscard]] std::string metadata_state(const fs::path& path, Asked asked, const Environ& variables);

/// Of the variables that steer compilers and version plug-ins. Empty where none is set.
[[nodiscard]] std::string build_variables_state(const Environ& variables);

}  // namespace envship::resolve
