// When the checks run, and what comes of their findings.
#pragma once

#include "check/check.hpp"
#include "pipeline/release.hpp"

namespace envship::pipeline {

/// What is known of how a release will be run.
struct Use {
  /// Its layers will be needed on this machine in any case. None is downloaded only to be checked.
  bool starts_here = false;
  bool nodes_see_checkout = false;
};

[[nodiscard]] check::Findings findings_for(const config::Config& config, const Release& release, const Use& use);

// Unless --no-check was given, these show the warnings, and throw if anything is certain to fail.
void check_release(const config::Config& config, const Release& release, const Use& use);
/// What an output is put on top of.
enum class Base : std::uint8_t { none, image };
/// Only the binaries, for an output that is not started here.
void check_binaries(const config::Config& config, const Built& built, const Selection& selection,
                    Base base = Base::none);

}  // namespace envship::pipeline
