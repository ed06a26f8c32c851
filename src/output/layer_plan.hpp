#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace envship::output {

struct Weighed {
  std::string name;
  std::uint64_t size = 0;
};

/// Groups packages into layers, by their positions in `packages`. A large package is a layer of its own, and a small
/// one joins the layer that its name picks, so that one change touches one layer.
[[nodiscard]] std::vector<std::vector<std::size_t>> plan_layers(std::span<const Weighed> packages);

}  // namespace envship::output
