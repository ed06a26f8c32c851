#pragma once

#include "bundle/manifest.hpp"
#include "environment/item.hpp"

namespace envship::output {

/// The items that embed the prefix, with their slots, as conda-unpack lists them.
[[nodiscard]] Json embedded_prefixes(std::span<const Item> items);

/// For an output whose job lies in a fixed folder, and is not a layer that the launcher finds.
void point_at_job(std::map<std::string, std::string>& variables, const std::string& folder);

/// What an archive adds to an environment: the launcher as bin/python, and the scripts that recipes call.
/// Without `embedded`, the prefix is fixed already and there is no conda-unpack.
[[nodiscard]] std::vector<Item> launch_files(const bundle::Manifest& manifest, const std::optional<Json>& embedded);

}  // namespace envship::output
