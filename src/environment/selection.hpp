#pragma once

#include "environment/environment.hpp"

namespace envship {

/// Which of a package's files an output takes, and for what place.
struct Selection {
  struct Filter {
    bool include = false;
    std::string pattern;
  };

  /// For a bundle, which is read-only and only ever run: no build files, and bytecode that needs no checking.
  bool for_bundle = false;
  bool for_job = false;  ///< The job's own folder, which has no interpreter beside its scripts.
  bool without_bytecode = false;
  bool slim = false;
  bool modules_only = false;    ///< Only site-packages, with paths relative to it.
  std::vector<Filter> filters;  ///< conda-pack's --exclude and --include, in order.
  std::string prefix;           ///< Written in place of the placeholder, if set.

  enum class Verdict : std::uint8_t { keep, drop, slim };
  [[nodiscard]] Verdict judge(const std::string& path, const Interpreter& python) const;
  [[nodiscard]] std::string key() const;
};

/// An archive's launcher opens its environment as this descriptor. Embedded paths that go through it work wherever
/// the archive is extracted, with nothing rewritten.
[[nodiscard]] std::string movable_prefix();

[[nodiscard]] bool is_in_tests(std::string_view path);

}  // namespace envship
