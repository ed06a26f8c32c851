#pragma once

#include "image/repository.hpp"
#include "output/encoded.hpp"
#include "output/launch_files.hpp"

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
                                                         const output::ProjectFolders& project,
                                                         output::Statistics& statistics);
/// /tmp and /var/tmp, for an image from scratch.
[[nodiscard]] ImageLayer temporary_folders_layer();
/// Hides folders of a base that envship made. Its packages and files would otherwise show through.
[[nodiscard]] ImageLayer whiteout_layer(const Strings& folders);
/// One package's files under `folder`, which is an absolute path.
[[nodiscard]] ImageLayer package_layer(const Package& package, std::string_view folder, const Environment& environment);

}  // namespace envship::image
