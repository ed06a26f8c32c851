#pragma once

#include "store/layout.hpp"

namespace envship::store {

struct Published {
  std::string uri;
  std::size_t uploaded = 0;
  std::uint64_t uploaded_bytes = 0;
  std::string pin;  ///< Its name, if one was asked for.
};

/// Uploads what the store lacks of a manifest, its layers and `files`. `layer_file` is called only for missing ones.
/// With `pin_label`, they stay until that pin is removed, since some other tool will use them and leave no record.
Published publish(Store& store, const bundle::Manifest& manifest,
                  const std::function<fs::path(const bundle::LayerRef&)>& layer_file,
                  const std::vector<fs::path>& files, const std::string& pin_label = "");
/// Records that an environment is being used from this store, although nothing is uploaded to it.
void note_use(Store& store, const std::string& id);

[[nodiscard]] bundle::Manifest fetch_manifest(Store& store, const std::string& id);
/// The layer in the build cache, downloaded and verified if it is not there.
[[nodiscard]] fs::path fetch_layer(Store& store, const bundle::LayerRef& layer);

}  // namespace envship::store
