#pragma once

#include "config/config.hpp"

namespace envship::pipeline {

/// The first step of every command: its flags, merged with the profile and with this process's variables.
[[nodiscard]] config::Config configure(const config::Flags& flags, const config::Implied& implied = {});

}  // namespace envship::pipeline
