#include "output/layer_plan.hpp"

#include <map>

#include "base/hash.hpp"

namespace envship::output {

std::vector<std::vector<std::size_t>> plan_layers(std::span<const Weighed> packages) {
  // Spark and YARN pay for each file, and an image has room for about 120 layers, its base's included.
  constexpr int shared_layers = 16;
  constexpr int most_own_layers = 64;
  std::uint64_t large = 8'000'000;
  const auto is_large = [&](const Weighed& package) { return package.size >= large; };
  while (std::ranges::count_if(packages, is_large) > most_own_layers) large *= 2;

  std::map<std::string, std::vector<std::size_t>> layers;
  for (std::size_t i = 0; i < packages.size(); ++i) {
    const int shared = static_cast<unsigned char>(fast_hash(packages[i].name)[0]) % shared_layers;
    layers[is_large(packages[i]) ? packages[i].name : "~" + std::to_string(shared)].push_back(i);
  }
  for (auto& members : layers | std::views::values) {
    std::ranges::stable_sort(members, {}, [&](std::size_t i) { return packages[i].name; });
  }
  return layers | std::views::values | std::ranges::to<std::vector>();
}

}  // namespace envship::output
