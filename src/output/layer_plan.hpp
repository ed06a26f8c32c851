#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>
#include "bundle/manifest.hpp"

namespace envship::output {

struct Weighed {
  std::string name;
  std::uint64_t size = 0;

  /// A model changes at other times than any package, so it counts as large, and has a layer to itself.
  [[nodiscard]] static Weighed of(const bundle::PackageInfo& info, std::uint64_t size) {
    return {info.name, info.origin == "model" ? std::max<std::uint64_t>(size, 1'000'000'000) : size};
  }
};

/// Groups packages into layers, by their positions in `packages`. A large package is a layer of its own, and a small
/// one joins the layer that its name picks, so that one change touches one layer.
[[nodiscard]] std::vector<std::vector<std::size_t>> plan_layers(std::span<const Weighed> packages);

}  // namespace envship::output
