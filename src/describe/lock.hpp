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

  /// Whether installing it runs a build on this machine.
  [[nodiscard]] bool is_built() const;
  /// As PackageInfo has it.
  [[nodiscard]] std::string source() const;
};

using LockedPackages = std::vector<LockedPackage>;

[[nodiscard]] LockedPackages parse_entries(const Json& entries);
[[nodiscard]] Json entries_of(const LockedPackages& packages);
/// The tables of an entry that say where it comes from.
[[nodiscard]] std::vector<Json> places_of(const Json& entry);
/// An entry from a lock that gives each package as one address or path, as pixi's and conda-lock's do.
[[nodiscard]] LockedPackage locked_at(const std::string& name, const std::string& version, std::string location,
                                      const std::string& sha256, const fs::path& folder);

/// Exactly which packages a description came to.
struct Lock {
  LockedPackages wheels;
  Strings asked;                                 ///< The names that the file asked for, so that the loss of one shows.
  std::string indexes_digest;                    ///< Of those that the file declared.
  std::map<std::string, std::string> models;     ///< The commit of each "OWNER/MODEL@REVISION".
  Strings conda_packages;                        ///< Their addresses.
  std::map<std::string, std::string> variables;  ///< Those that an environment.yml declares.
};

}  // namespace envship::describe
