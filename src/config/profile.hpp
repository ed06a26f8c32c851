#pragma once

#include "base/environ.hpp"
#include "config/flags.hpp"

namespace envship::config {

/// The process that a command runs in.
struct Surroundings {
  Environ variables;
  fs::path working_folder;
  fs::path settings_folder;  ///< The user's own, such as ~/.config.
  fs::path state_folder;     ///< Such as ~/.local/state.

  [[nodiscard]] static Surroundings of_process();
};

/// Fills in what the user has not typed: from the chosen cluster's table, and then from the top of the nearest
/// envship.toml or [tool.envship].
[[nodiscard]] Flags with_profile(Flags flags, const Surroundings& here);

/// The server that `job`, `run` and the like talk to. Empty if none is named.
[[nodiscard]] std::string server_to_ask(const std::string& flag, const Surroundings& here);
/// The server that takes a submission. Empty if it is for this machine to submit.
[[nodiscard]] std::string server_to_submit_to(const Flags& flags, const Surroundings& here);

}  // namespace envship::config
