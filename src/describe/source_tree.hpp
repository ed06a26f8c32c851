#pragma once

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace envship::describe {

/// A folder from which a wheel is built, as far as it can be known without running its build.
class SourceTree {
 public:
  explicit SourceTree(const fs::path& folder);

  /// Empty where only a build would tell.
  [[nodiscard]] std::string name() const;
  /// A setting of setup.cfg, or a keyword of setup.py that is given as a plain string.
  [[nodiscard]] std::string setuptools_value(const std::string& key) const;

  /// Whether pyproject.toml states these in full, so that no backend can compute them from anything else.
  [[nodiscard]] bool states_dependencies() const;
  [[nodiscard]] bool states_version() const;

  /// The text of the files that steer the build,
  [[nodiscard]] const std::string& build_files() const { return build_files_; }
  /// and whatever stands between quotes in it.
  [[nodiscard]] Strings quoted() const { return split(build_files_, "\"'\n"); }

 private:
  [[nodiscard]] bool states(const char* field) const;

  fs::path folder_;
  Json pyproject_;
  std::string build_files_;
};

}  // namespace envship::describe
