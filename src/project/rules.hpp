// Why a file travels or stays behind. docs/projects.md has the rules in words.
#pragma once

#include <unordered_map>

#include "base/walk.hpp"
#include "project/place.hpp"

namespace envship::project {

enum class Reason : std::uint8_t {
  // It travels.
  tracked,
  new_source,
  imported,
  in_imported_package,
  module_nearby,
  included,
  // It stays.
  untracked,
  ignored,
  not_imported,
  outside_root,
  link_to_other,
  hidden,
  environment,
  private_key,
  notebook,
  large,
  excluded,
};

/// Such as "git does not track it".
[[nodiscard]] std::string_view explain(Reason reason);

inline constexpr std::uint64_t largest_data_file = 10'000'000;

/// The reasons that a path alone gives.
class PathRules {
 public:
  explicit PathRules(const Place& place) : place_(place) {}

  /// Only the names below `base` are judged: the user has chosen that folder, whatever it is called.
  [[nodiscard]] std::optional<Reason> against(std::string_view path, std::string_view base);
  /// Data beside a package's modules is part of it, as a model is. Elsewhere a large file is an input or a dump.
  [[nodiscard]] bool is_too_large(const Found& file) const;

 private:
  [[nodiscard]] std::optional<Reason> against_folder(std::string_view folder, std::string_view base);

  const Place& place_;
  std::unordered_map<std::string, bool> is_environment_;
};

/// The paths of those files that hold a private key. They are read only if they have changed.
[[nodiscard]] Strings private_keys_among(const Place& place, std::span<const Found> sorted);

}  // namespace envship::project
