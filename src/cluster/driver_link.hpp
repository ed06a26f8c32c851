#pragma once

#include "base/file.hpp"

namespace envship::cluster {

/// A plan's `driver_link`, for as long as this lives. Jobs in one folder share the link, and the last to end removes
/// it.
class DriverLink {
 public:
  DriverLink(const fs::path& link, const fs::path& launcher);
  DriverLink(const DriverLink&) = delete;
  DriverLink& operator=(const DriverLink&) = delete;
  ~DriverLink();

 private:
  Fd users_;
  fs::path link_;
};

}  // namespace envship::cluster
