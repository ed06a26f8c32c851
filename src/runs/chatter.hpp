#pragma once

#include "base/process.hpp"

namespace envship::runs {

/// Passes on Spark's stderr without what says nothing about the job: log lines below WARN, the warnings that every
/// start gives, and the frames of Java's stacks. Whatever a task prints is left as it is.
class ChatterFilter {
 public:
  explicit ChatterFilter(Sink next) : next_(std::move(next)) {}

  void take(std::string_view bytes);
  /// Passes on a last line that has no end.
  void finish();

 private:
  [[nodiscard]] bool is_chatter(std::string_view line);

  Sink next_;
  std::string pending_;
  bool in_hidden_message_ = false;
};

/// The level of one of Spark's log lines, such as "INFO". Empty for any other line.
[[nodiscard]] std::string_view log_level_of(std::string_view line);

}  // namespace envship::runs
