#pragma once

#include "server/resources.hpp"

namespace envship::server {

class Jobs {
 public:
  Jobs(Database& database, Resources& resources) : database_(database), resources_(resources) {}

  Json create(const Json& definition);
  /// Objects are merged, and lists replaced.
  Json update(const std::string& name, const Json& changes);
  [[nodiscard]] Json describe(const std::string& name) const;
  void remove(const std::string& name);

  /// Everything that decides what a run does, with overrides and variables applied, and each file by its content.
  [[nodiscard]] Json snapshot(const std::string& name, const Fields& request, const Json& overrides) const;

 private:
  [[nodiscard]] Json checked(const Json& definition) const;
  [[nodiscard]] Json resource(const std::string& name, std::string_view type, std::string_view field) const;
  void save(const Json& job);

  Database& database_;
  Resources& resources_;
};

/// A job's path as it is under the mount, or nothing for a URI.
[[nodiscard]] std::optional<std::string> path_in_mount(const std::string& path);

/// With its secrets hidden.
[[nodiscard]] Json job_as_shown(const Json& job);

}  // namespace envship::server
