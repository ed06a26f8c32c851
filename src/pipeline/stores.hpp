#pragma once

#include <mutex>

#include "config/config.hpp"
#include "store/store.hpp"

namespace envship::pipeline {

/// The stores that a command uses. Each is opened once, when first needed, since that may start a JVM.
class Stores {
 public:
  explicit Stores(const config::Config& config) : config_(config) {}

  [[nodiscard]] store::Store& open(const std::string& uri);
  /// The one that --store names, or the cluster's default.
  [[nodiscard]] store::Store& open_named() { return open(config_.transport.store); }
  [[nodiscard]] bool has_named() const;
  /// A store's own URI. A dry run connects to nothing, so it takes the likeliest.
  [[nodiscard]] std::string uri_of(const std::string& uri);

 private:
  const config::Config& config_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<store::Store>> opened_;
};

}  // namespace envship::pipeline
