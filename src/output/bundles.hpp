#pragma once

#include "bundle/seal.hpp"
#include "output/encoded.hpp"

namespace envship::output {

/// The environment's layers, in the cache.
[[nodiscard]] LocalBundle build_bundle(const Environment& environment, const Selection& selection,
                                       Statistics& statistics);

/// Gives the place of one of a bundle's layers, by its position. It may have to download it.
using LayerSource = std::function<bundle::LayerPlace(std::size_t)>;

/// Makes a finished bundle hold `wanted`, whose packages without `files` are the bundle's own. Only a layer that
/// loses a package is read.
void amend_bundle(LocalBundle& bundle, const Environment& wanted, const LayerSource& fetch, Statistics& statistics);
/// Gives a bundle a project's files, sorted by path, as its last layer, in place of any that it had.
void set_project(LocalBundle& bundle, std::span<const File> files, const Interpreter& python);

/// The launcher with the seal appended, in the cache. Its file name is its content's, and so is safe to publish.
[[nodiscard]] fs::path sealed_launcher(const bundle::Seal& seal);
/// The layer as a file of its own in the cache, beside the sealed launchers.
[[nodiscard]] fs::path layer_in_cache(const bundle::LayerPlace& place, const bundle::LayerRef& ref);

/// Takes over the layers that are unchanged in `replaced`, the folder whose place this one will take.
void write_bundle_folder(const LocalBundle& bundle, const fs::path& folder, const fs::path& replaced);
void write_executable(const LocalBundle& bundle, const fs::path& file);

}  // namespace envship::output
