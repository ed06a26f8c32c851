#pragma once

#include "store/layout.hpp"

namespace envship::store {

struct Listed {
  std::string uri;
  bundle::Manifest manifest;
  Time last_used;
  Strings pins;
};

/// By manifest's id, to the day.
[[nodiscard]] std::map<std::string, Time> last_uses(Store& store);

/// The most recently used first. A manifest that cannot be read is passed over, with a warning.
[[nodiscard]] std::vector<Listed> list_environments(Store& store);

/// Nothing, and a warning, where the text is no manifest that this envship can read.
[[nodiscard]] std::optional<bundle::Manifest> parse_or_warn(Store& store, const Object& manifest,
                                                            const std::string& text);

void remove_pin(Store& store, const std::string& name);

}  // namespace envship::store
