#pragma once

#include "describe/lock.hpp"

namespace envship::describe {

/// conda's explicit list for a lock. `pylock` names the file beside it that has the wheels, if there are any.
[[nodiscard]] std::string write_explicit_list(const Lock& lock, const fs::path& pylock);

/// The name that a spec such as "conda-forge::numpy>=2" is for.
[[nodiscard]] std::string conda_name_in(std::string_view spec);

/// The versions that a spec allows, in pip's words, with "|" between choices. To conda, "1.2" is a whole series.
[[nodiscard]] std::string conda_versions_in(std::string_view spec);
/// The name and the version in a package's address.
[[nodiscard]] std::pair<std::string, std::string> conda_package_at(const std::string& address);

}  // namespace envship::describe
