#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

namespace envship {

/// A process's environment variables as a value. Code that is given one can be tested with any.
class Environ {
 public:
  using Map = std::map<std::string, std::string>;

  explicit Environ(Map variables = {}) : variables_(std::make_shared<const Map>(std::move(variables))) {}
  [[nodiscard]] static Environ of_process();

  /// An empty variable counts as unset, as it does to Spark's scripts.
  [[nodiscard]] std::optional<std::string> get(const std::string& name) const;
  [[nodiscard]] const Map& all() const { return *variables_; }

 private:
  std::shared_ptr<const Map> variables_;
};

}  // namespace envship
