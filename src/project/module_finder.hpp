#pragma once

#include <unordered_map>
#include <unordered_set>

#include "project/place.hpp"

namespace envship::project {

/// Python's rules for finding a module, applied to the project's folders.
class ModuleFinder {
 public:
  struct Module {
    std::string file;  ///< Empty for a package that has no __init__.py.
    Strings folders;   ///< Where a package's modules are. Without an __init__.py it may have one in each root.
  };

  explicit ModuleFinder(const Place& place) : place_(place) {}

  [[nodiscard]] Module find(std::string_view name, const Strings& folders);
  /// Every name that `find` would find there, in order.
  [[nodiscard]] Strings names_in(const Strings& folders);

 private:
  struct Entries {
    std::unordered_map<std::string, std::string> modules;  ///< File names, by the name that imports them.
    std::unordered_set<std::string> folders;
  };
  const Entries& entries_of(const std::string& folder);

  const Place& place_;
  std::unordered_map<std::string, Entries> listed_;
};

}  // namespace envship::project
