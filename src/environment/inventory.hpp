#pragma once

#include "environment/elf.hpp"
#include "environment/selection.hpp"

namespace envship {

ENVSHIP_JSON(Elf, arch, needed, glibc, glibcxx, defines_glibcxx)

/// What can be known of one package without running it. It is read once, and kept in the cache.
struct Inventory {
  std::map<std::string, Elf> binaries;         ///< Those that importing the package loads.
  std::map<std::string, Elf> other_libraries;  ///< Loaded with ctypes, by another library, or never.
  Strings malformed;
  Strings foreign;    ///< Extension modules for macOS or Windows.
  Strings libraries;  ///< The names of its shared libraries.
  Strings modules;    ///< Its top-level modules.
};
ENVSHIP_JSON(Inventory, binaries, other_libraries, malformed, foreign, libraries, modules)

/// One for each of the environment's packages.
[[nodiscard]] std::vector<Inventory> take_inventories(const Environment& environment, const Selection& selection);

}  // namespace envship
