#pragma once

#include "server/resources.hpp"
#include "server/site.hpp"

namespace envship::server {

/// Builds each python-env whose files have changed, one at a time. One that a crash cut off is built again.
class Builds {
 public:
  Builds(Database& database, Resources& resources, const Site& site)
      : database_(database), resources_(resources), site_(site), worker_([this] {
          while (build_next()) {
          }
        }) {}

  void nudge() { worker_.nudge(); }
  [[nodiscard]] fs::path log_of(const std::string& resource) const;

 private:
  bool build_next();
  [[nodiscard]] Json build(const Json& resource, const fs::path& description) const;

  Database& database_;
  Resources& resources_;
  const Site& site_;
  Worker worker_;
};

}  // namespace envship::server
