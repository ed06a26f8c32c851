// A file is never more readable in a store than it is on disk. A layer that holds one which others may not read gets a
// mark, and a store keeps a layer with a mark private, wherever that layer comes from.
#pragma once

#include "environment/environment.hpp"

namespace envship::installed {

[[nodiscard]] bool is_closed_to_others(const fs::path& file);

/// It holds the user's name, so the layer's name is neither another user's nor that of the layer once it is shared.
[[nodiscard]] File owner_mark(const std::string& folder);
[[nodiscard]] bool is_owner_mark(std::string_view path);

}  // namespace envship::installed
