#pragma once

#include <string>

#include "base/version.hpp"

namespace envship {

/// A processor and a C library: what a machine has, or the least that an environment needs of one.
struct Platform {
  std::string arch;
  Version glibc;

  [[nodiscard]] static const Platform& host();

  /// glibc runs what was built for any older release of itself, and nothing newer.
  [[nodiscard]] bool can_run(const Platform& needed) const { return arch == needed.arch && glibc >= needed.glibc; }
  /// conda's name for the processor, such as "linux-64".
  [[nodiscard]] std::string conda_subdir() const { return arch == "x86_64" ? "linux-64" : "linux-" + arch; }
  [[nodiscard]] std::string str() const { return arch + "-glibc" + glibc.str(); }
};

}  // namespace envship
