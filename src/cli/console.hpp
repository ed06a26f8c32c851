#pragma once

#include <chrono>

#include "base/process.hpp"

namespace envship::cli {

/// Writes straight to stdout or stderr.
[[nodiscard]] Sink to_stream(int stream);
/// Left-aligned columns, two spaces apart.
[[nodiscard]] std::string table(const std::vector<Strings>& rows);

/// "40 s", "3 min", "5 h" or "12 days", for a table.
[[nodiscard]] std::string human_duration(std::chrono::seconds duration);
/// "3 min ago".
[[nodiscard]] std::string time_ago(std::chrono::sys_seconds time);
[[nodiscard]] std::string iso_time(std::chrono::sys_seconds time);

}  // namespace envship::cli
