#pragma once

#include "image/repository.hpp"
#include "output/encoded.hpp"

namespace envship::image {

struct ImageLayer {
  Blob blob;
  std::string diff_id;  ///< The digest of the tar inside.
  fs::path file;
  std::string contents;  ///< For the image's history.
  bool reused = false;   ///< It has lain in the cache since its digest was taken.
};

/// The environment at the placeholder's own path, in the same stable groups as a bundle's layers.
[[nodiscard]] std::vector<ImageLayer> environment_layers(const Environment& environment, Selection selection,
                                                         output::Statistics& statistics);
/// /tmp and /var/tmp, for an image from scratch.
[[nodiscard]] ImageLayer temporary_folders_layer();
/// Hides the environment of a base that envship made. Its packages would otherwise show through.
[[nodiscard]] ImageLayer whiteout_layer();
/// One package's files under `folder`, which is an absolute path.
[[nodiscard]] ImageLayer package_layer(const Package& package, std::string_view folder, const Environment& environment);

}  // namespace envship::image
