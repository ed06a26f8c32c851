#pragma once

#include "environment/contents.hpp"

namespace envship::output {

/// Python cannot import native code or open data files from a zip. So the packages go into a folder of the zip,
/// and its top level holds a stub for each, which extracts them all and then imports the real one.
[[nodiscard]] std::vector<Item> self_extracting(std::vector<Item> modules, const Environment& environment);

}  // namespace envship::output
