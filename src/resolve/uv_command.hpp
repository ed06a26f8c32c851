#pragma once

#include "environment/platform.hpp"
#include "resolve/indexes.hpp"

namespace envship::resolve {

[[nodiscard]] Command uv_command(const Strings& arguments, const Indexes& indexes = Indexes::from_pip_settings());

/// Has uv choose for the target's platform, and for the Python of the interpreter `host`.
[[nodiscard]] Strings target_arguments(const std::string& host, const Platform& target);

/// A file in a private folder of its own, since uv cares about the names of some.
[[nodiscard]] fs::path scratch_file(std::string_view name, std::string_view text);

/// Changes with whatever uv reads for itself when it runs in `folder`: its variables and its settings files.
[[nodiscard]] std::string uv_settings_key(const fs::path& folder);
/// Whether those settings name a place for packages.
[[nodiscard]] bool uv_settings_name_links(const fs::path& folder);

}  // namespace envship::resolve
