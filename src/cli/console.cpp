#include "cli/console.hpp"

#include <poll.h>
#include <unistd.h>
#include <climits>

namespace envship::cli {

Sink to_stream(int stream) {
  return [stream](std::string_view bytes) {
    while (!bytes.empty()) {
      // A reader that has stalled, such as `less`, holds the job back, but must not keep it from being stopped.
      if (pollfd ready{stream, POLLOUT, 0}; poll(&ready, 1, 500) <= 0) {
        if (was_interrupted()) return;
        continue;
      }
      const ssize_t count = write(stream, bytes.data(), std::min<std::size_t>(bytes.size(), PIPE_BUF));
      // One that has gone, such as `head`, is no reason to stop the job.
      if (count < 0 && errno != EINTR && errno != EAGAIN) return;
      bytes.remove_prefix(std::max<ssize_t>(count, 0));
    }
  };
}

std::string table(const std::vector<Strings>& rows) {
  const auto width_of = [](const std::string& cell) {
    return static_cast<std::size_t>(std::ranges::count_if(cell, [](char byte) { return (byte & 0xC0) != 0x80; }));
  };
  std::vector<std::size_t> widths;
  for (const Strings& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (auto [width, cell] : std::views::zip(widths, row)) width = std::max(width, width_of(cell));
  }
  std::string text;
  for (const Strings& row : rows) {
    for (const auto& [width, cell] : std::views::zip(widths, row))
      text += cell + std::string(width - width_of(cell) + 2, ' ');
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

std::string human_duration(std::chrono::seconds duration) {
  using namespace std::chrono_literals;
  if (duration < 2min) return std::format("{} s", std::max(duration, 0s) / 1s);
  if (duration < 2h) return std::format("{} min", duration / 1min);
  return duration < 48h ? std::format("{} h", duration / 1h) : std::format("{} days", duration / 24h);
}

std::string time_ago(std::chrono::sys_seconds time) {
  return human_duration(std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now() - time)) + " ago";
}

std::string iso_time(std::chrono::sys_seconds time) { return std::format("{:%FT%TZ}", time); }

}  // namespace envship::cli
