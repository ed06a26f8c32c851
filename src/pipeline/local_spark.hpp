// The Spark on this machine: the user's own, or else one that envship installs into its cache.
#pragma once

#include "config/config.hpp"

namespace envship::pipeline {

/// Installs Spark if there is none, and a Java runtime if it would find none.
[[nodiscard]] spark::Installation spark_to_run(const config::Config& config);
/// Only if that takes no installing.
[[nodiscard]] std::optional<spark::Installation> spark_at_hand(const config::Config& config);

}  // namespace envship::pipeline
