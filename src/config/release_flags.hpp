// What --release does to the other flags.
#pragma once

#include "config/flags.hpp"

namespace envship::config {

/// A release is finished, so a flag that would change it cannot be honoured. A profile's are meant for its builds.
void refuse_changes_to_release(const Flags& typed);

}  // namespace envship::config
