#pragma once

#include "check/check.hpp"
#include "environment/elf.hpp"

namespace envship {
ENVSHIP_JSON(Elf, arch, needed, glibc, glibcxx, defines_glibcxx)
}

namespace envship::check {

/// What the static checks need from one package. It is read once, and kept in the cache.
struct Inventory {
  std::map<std::string, Elf> binaries;  ///< Those that importing the package loads.
  Strings malformed;
  Strings foreign;    ///< Extension modules for macOS or Windows.
  Strings libraries;  ///< The names of its shared libraries.
  Strings modules;    ///< Its top-level modules.
};
ENVSHIP_JSON(Inventory, binaries, malformed, foreign, libraries, modules)

/// One for each of the environment's packages.
[[nodiscard]] std::vector<Inventory> take_inventories(const Subject& subject);

}  // namespace envship::check
