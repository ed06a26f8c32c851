#pragma once

#include <map>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace envship::describe {

/// One entry of a pylock.toml (PEP 751).
struct LockedPackage {
  enum class From : std::uint8_t { index, archive, repository, folder };

  std::string name;
  std::string version;  ///< Empty where only a build would tell.
  From from = From::index;
  fs::path folder;  ///< Of a project on this machine.
  Json entry;       ///< Whole, for uv and for the lock file.
};

using LockedPackages = std::vector<LockedPackage>;

[[nodiscard]] LockedPackages parse_entries(const Json& entries);
[[nodiscard]] Json entries_of(const LockedPackages& packages);

/// Exactly which packages a description came to.
struct Lock {
  LockedPackages wheels;
  Strings conda_packages;                        ///< Their addresses.
  std::map<std::string, std::string> variables;  ///< Those that an environment.yml declares.
};

}  // namespace envship::describe
