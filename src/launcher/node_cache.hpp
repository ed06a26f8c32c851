#pragma once

#include <functional>
#include <optional>
#include <span>

#include "launcher/tree.hpp"

namespace envship::launcher {

using OpenLayers = std::function<std::vector<bundle::Layer>()>;

/// The folder on this node that holds the layers' files. They are opened and extracted only if no cache has them.
/// The tree stays locked against eviction for as long as this process, or the one that it becomes, lives.
[[nodiscard]] fs::path obtain_tree(std::span<const bundle::LayerRef> layers, Bytecode bytecode, const OpenLayers& open);

/// A private, writable folder for the job's own caches.
[[nodiscard]] std::optional<fs::path> scratch_folder();

}  // namespace envship::launcher
