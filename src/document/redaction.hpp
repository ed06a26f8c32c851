#pragma once

#include "base/json.hpp"

namespace envship {

/// The document with no value in it that may be a secret, by its key, by its text, or by the flag before it in a list.
[[nodiscard]] Json without_secrets(Json value);

}  // namespace envship
