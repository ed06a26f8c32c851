#include "base/report.hpp"

#include <unistd.h>

#include <condition_variable>
#include <cstdio>
#include <mutex>

#include "base/secrets.hpp"
#include "base/text.hpp"

namespace envship::report {
namespace {

using namespace std::chrono_literals;

const auto start = std::chrono::steady_clock::now();
bool quiet = false;

bool on_terminal() {
  static const bool terminal = isatty(STDERR_FILENO) == 1 && variable("TERM") != "dumb";
  return terminal;
}

/// On a terminal the text replaces the progress bar.
void emit(std::string_view text) {
  const std::string line = (on_terminal() ? "\r\033[K" : "") + fit_for_screen(text);
  std::fwrite(line.data(), 1, line.size(), stderr);
}

void emit_labelled(std::string_view label, int colour, std::string_view text) {
  const bool coloured = on_terminal() && !variable("NO_COLOR");
  const std::string head = coloured ? std::format("\033[1;{}m{}:\033[0m", colour, label) : std::format("{}:", label);
  emit(std::format("{} {}\n", head, replace_all(text, "\n", "\n  ")));
}

}  // namespace

void be_quiet() { quiet = true; }

void note(std::string_view text) {
  if (!quiet) emit(std::format("{}\n", text));
}

void warn(std::string_view text) { emit_labelled("warning", 33, text); }

void error(std::string_view message, std::string_view hint) {
  emit_labelled("error", 31, message);
  if (!hint.empty()) emit_labelled("hint", 36, hint);
}

Progress::Progress(std::string label, std::uint64_t total) : label_(std::move(label)), total_(total) {
  if (quiet) return;
  if (!on_terminal()) {
    note(label_);
    return;
  }
  painter_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleeper;
    for (auto elapsed = 0ms; !stop.stop_requested(); elapsed += 100ms) {
      draw(elapsed);
      sleeper.wait_for(lock, stop, 100ms, [] { return false; });
    }
    emit("");
  });
}

Progress::~Progress() = default;

void Progress::draw(std::chrono::milliseconds elapsed) const {
  constexpr std::uint64_t width = 24;
  // Without a total, a short stripe travels along the bar.
  const std::uint64_t end = total_ > 0 ? width * done_ / total_ : (elapsed / 100ms) % (width + 6);
  const std::uint64_t begin = total_ > 0 || end < 6 ? 0 : end - 6;
  std::string bar;
  for (std::uint64_t cell = 0; cell < width; ++cell) bar += cell >= begin && cell < end ? "━" : "·";
  emit(std::format("{} {:.44} {:.1f}s", bar, label_, std::chrono::duration<double>(elapsed).count()));
}

double seconds_since_start() { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(); }

std::vector<Timing>& timings() {
  static std::vector<Timing> all;
  return all;
}

}  // namespace envship::report
