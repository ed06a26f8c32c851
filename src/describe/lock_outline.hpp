#pragma once

#include <functional>

#include "describe/description.hpp"

namespace envship::describe {

/// What `outline` makes of a TOML lock, remembered by the lock's text. A few hundred packages take longer to parse
/// than all the rest of a submit.
[[nodiscard]] Json outline_of_lock(const fs::path& file, const std::function<Json(const Json& lock)>& outline);

/// The newest Python that these files have a Linux wheel for. Empty where one suits any Python, or none suits Linux.
[[nodiscard]] Version newest_python_among(const Json& files);

/// Notes what one locked package says about the Python and the Spark to choose.
void note_locked(Description& into, const std::string& name, const std::string& version, const Version& newest_python);
/// Each package of a lock with `wheels` as the three values that `note_locked` takes.
[[nodiscard]] Json outline_of_packages(const Json& packages);
void note_locked(Description& into, const Json& outlined_packages);

}  // namespace envship::describe
