// Everything that a command says on stderr. Addresses lose their credentials on the way out.
#pragma once

#include <atomic>
#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include "base/error.hpp"

namespace envship::report {

/// Silences notes and progress. Warnings remain.
void be_quiet();
void note(std::string_view text);
void warn(std::string_view text);
void error(std::string_view message, std::string_view hint);

/// Work that takes a while: a live bar on a terminal, one plain line elsewhere.
class Progress {
 public:
  explicit Progress(std::string label, std::uint64_t total = 0);
  ~Progress();
  void advance(std::uint64_t amount = 1) { done_ += amount; }

 private:
  void draw(std::chrono::milliseconds elapsed) const;

  std::string label_;
  std::uint64_t total_;
  std::atomic<std::uint64_t> done_ = 0;
  std::jthread painter_;
};

struct Timing {
  std::string step;
  double seconds = 0;
};

[[nodiscard]] double seconds_since_start();
[[nodiscard]] std::vector<Timing>& timings();

/// Runs one named step of a command, and keeps its time for --timings.
auto timed(std::string step, const auto& function) {
  struct Stopwatch {
    std::string step;
    double start = seconds_since_start();
    ~Stopwatch() { timings().push_back({step, seconds_since_start() - start}); }
  } const stopwatch{std::move(step)};
  return function();
}

}  // namespace envship::report
