// Every call of micromamba.
#pragma once

#include "base/file.hpp"
#include "base/text.hpp"
#include "environment/platform.hpp"

namespace envship::resolve {

struct CondaRequest {
  Strings specs;  ///< Or, for an explicit list, the packages' addresses.
  Strings channels{"conda-forge"};
  bool is_explicit = false;
  Platform platform;
  bool upgrade = false;
};

/// No set of packages meets the specs.
struct Unsolvable : Error {
  explicit Unsolvable(Error error) : Error(std::move(error)) {}
};

/// Changes with anything that decides the packages, but for what the channels have gained since.
[[nodiscard]] std::string key_for(const CondaRequest& request);
/// A prefix in the cache that holds the packages. It is made once, and never changes.
[[nodiscard]] fs::path create_conda_prefix(const CondaRequest& request);

/// The packages that make a bare interpreter, with the C++ runtime that wheels expect of a node.
[[nodiscard]] Strings interpreter_specs(const std::string& python);
/// An interpreter of this series that runs on this machine.
[[nodiscard]] fs::path host_interpreter(const Version& python);
/// The user's own Python if there is one, for work that any will do.
[[nodiscard]] fs::path any_host_interpreter();

}  // namespace envship::resolve
