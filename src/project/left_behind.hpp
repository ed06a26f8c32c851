// What stays behind, for `check`, `inspect` and the hints after a failure. None of this is on a submit's fast path.
#pragma once

#include "project/project.hpp"

namespace envship::project {

/// Of a file that does not travel, or a folder from which nothing does.
[[nodiscard]] Reason why_it_stays(const Project& project, const std::string& path);

/// Everything under the roots that stays. A folder that stays whole is one entry, with a slash at its end.
[[nodiscard]] std::vector<std::pair<std::string, Reason>> all_that_stays(const Project& project);

/// A folder or a module of the project that has this name, whether or not it travels.
[[nodiscard]] std::optional<std::string> find_named(const Place& place, const std::string& name);

/// The path as the user would type it.
[[nodiscard]] std::string as_typed(const Place& place, const std::string& path);

}  // namespace envship::project
