// Poetry's and PDM's locks give versions and hashes for every platform, and no addresses. So the project's own
// dependencies are resolved, with each locked version as a constraint.
#pragma once

#include "describe/description.hpp"

namespace envship::describe {

struct Pin {
  std::string name;
  std::string version;
  Json condition = Json::object();  ///< "markers" or "python", which tell several versions of one package apart.
  Strings hashes;
  Version newest_python;  ///< That it has a wheel for.
  Json vcs;               ///< As a pylock.toml has it.
  std::string location;   ///< The path or the address of a package that comes from no index.
  std::string index;      ///< Its name, if the lock says.
  bool is_always_needed = false;

  /// Takes the lock's list, in which each has "file" and "hash".
  void set_files(const Json& files);
};
ENVSHIP_JSON(Pin, name, version, condition, hashes, newest_python, vcs, location, index, is_always_needed)

void add_pins(const std::vector<Pin>& pins, const fs::path& lock, Description& into);

}  // namespace envship::describe
