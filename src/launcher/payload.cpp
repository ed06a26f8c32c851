#include "launcher/payload.hpp"

#include "base/parallel.hpp"

namespace envship::launcher {

Payload::Payload(fs::path launcher) : file_(std::move(launcher)) {
  if (auto seal = bundle::read_seal(Fd(file_), bundle::Detail::to_run)) {
    seal_ = std::move(*seal);
    return;
  }
  fs::path manifest = file_.parent_path() / "manifest.json";
  if (!fs::exists(manifest)) manifest = fs::canonical(file_).parent_path() / "manifest.json";
  if (!fs::exists(manifest)) {
    throw Error("{} has no manifest in it, and no manifest.json beside it", file_)
        .hint("copy the whole bundle folder; a single-file executable that says this was cut short");
  }
  seal_.manifest = bundle::read_manifest(manifest, bundle::Detail::to_run);
}

std::vector<bundle::Layer> Payload::open_layers(std::span<const bundle::LayerRef> layers) const {
  std::vector<bundle::Layer> result;
  for (auto& layer : parallel_map(
           layers, [&](const auto& ref) { return std::optional(bundle::Layer(find_layer(file_, seal_, ref), ref)); })) {
    result.push_back(*std::move(layer));  // NOLINT(bugprone-unchecked-optional-access)
  }
  return result;
}

}  // namespace envship::launcher
