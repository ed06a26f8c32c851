// Poetry's and PDM's locks give versions and hashes for every platform, and no addresses. So the project's own
// dependencies are resolved, with each locked version as a constraint.
#pragma once

#include "describe/description.hpp"

namespace envship::describe {

struct Pin {
  std::string name;
  std::string version;
  Json condition = Json::object();  ///< "markers" or "python", which tell several versions of one package apart.
  Json files;                       ///< Each with its "hash".
  Json vcs;                         ///< As a pylock.toml has it.
  std::string location;             ///< The path or the address of a package that comes from no index.
};

void add_pins(const std::vector<Pin>& pins, const fs::path& lock, Description& into);

}  // namespace envship::describe
