#pragma once

#include "project/place.hpp"
#include "runs/record.hpp"

namespace envship::pipeline {

/// How much of the end of each stream an explanation is made from.
inline constexpr std::size_t explained_bytes = 1 << 18;

struct LastOutput {
  std::string out;
  std::string err;
};

/// Why a job has ended with this status, as far as its output says.
[[nodiscard]] runs::Explanation explain(int status, const LastOutput& output, const fs::path& checkout,
                                        const std::optional<project::Place>& project);
/// The traceback, and then the cause and its fix.
void show(const runs::Explanation& explanation, const Sink& err);

}  // namespace envship::pipeline
