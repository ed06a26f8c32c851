// --include and --exclude. A pattern may be written from the job's folder, the working folder or the root.
#pragma once

#include "project/place.hpp"

namespace envship::project {

/// A file or a folder that a pattern of --include matches.
struct Inclusion {
  std::string path;
  bool is_spelled_out = false;  ///< The pattern is this very path, with no wildcard.
};

/// Throws where a pattern matches nothing, or leaves the project.
[[nodiscard]] std::vector<Inclusion> inclusions(const Place& place, const config::Code& code);

class Exclusions {
 public:
  Exclusions(const Place& place, const config::Code& code);

  /// Whether a pattern matches the path, or a folder above it.
  [[nodiscard]] bool cover(const std::string& path) const;
  /// Those that still apply to what an inclusion brings. A path that is spelled out wins over any wider pattern.
  [[nodiscard]] Exclusions within(const Inclusion& inclusion) const;

 private:
  Strings globs_;  ///< Relative to the top, as are the exceptions.
  Strings exceptions_;
};

}  // namespace envship::project
