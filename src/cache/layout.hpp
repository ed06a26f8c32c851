// What the files of this folder share, and nothing outside it needs.
#pragma once

#include "cache/cache.hpp"

namespace envship::cache {

inline constexpr std::string_view mark_name = ".envship-cache";
inline constexpr std::string_view lasting_mark = "lasting-";
/// The bytes that were there when they were last counted, and then a line for each item since.
inline constexpr std::string_view tally_name = ".envship-tally";
/// In the scratch folder of a process that has finished building: the names of its items.
inline constexpr std::string_view uses_name = ".uses";

/// Where the cache is or would be. Unlike `root`, this makes nothing.
[[nodiscard]] fs::path chosen_folder();
/// Pruning holds this alone, and a process shares it for the moment that it takes to register.
[[nodiscard]] Fd gate(int operation);
[[nodiscard]] std::optional<Json> read_memo(const fs::path& path);
[[nodiscard]] std::uint64_t disk_size(const fs::path& path);

void note_growth(const fs::path& added);
[[nodiscard]] bool has_grown();

}  // namespace envship::cache
