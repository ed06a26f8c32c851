#pragma once

#include <map>

#include "base/file.hpp"
#include "base/text.hpp"
#include "environment/environment.hpp"

namespace envship::installed {

/// What `conda activate` would set, with the placeholder for the prefix. The scripts run here, once, because a
/// node may have no shell.
[[nodiscard]] std::map<std::string, std::string> activation_variables(const fs::path& prefix, const Strings& spellings);

/// Returns a warning for each variable that it removes.
[[nodiscard]] Strings remove_secrets(std::map<std::string, std::string>& variables);

/// Such a file can stay behind, since what activation sets is in the manifest.
[[nodiscard]] bool is_activation_with_secret(const File& file);

}  // namespace envship::installed
