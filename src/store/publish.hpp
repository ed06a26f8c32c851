// What a store holds, and how publishers and the collector keep out of each other's way. docs/formats.md has the
// layout.
//
// A publisher first writes a lease that names its objects, and then waits while a collector's mark is there. A
// collector first writes its mark, and then reads the leases. So one of the two always sees the other.
#pragma once

#include "bundle/manifest.hpp"
#include "store/store.hpp"

namespace envship::store {

[[nodiscard]] std::string layer_name(const bundle::LayerRef& layer);
[[nodiscard]] std::string manifest_name(const std::string& id);
/// A name that follows the file's content and keeps its own name, which Spark passes on to the job.
[[nodiscard]] std::string file_name(const fs::path& file);

struct Published {
  std::string uri;
  std::size_t uploaded = 0;
  std::uint64_t uploaded_bytes = 0;
};

/// Uploads what the store lacks of a manifest, its layers and `files`. `layer_file` is called only for missing ones.
Published publish(Store& store, const bundle::Manifest& manifest,
                  const std::function<fs::path(const bundle::LayerRef&)>& layer_file,
                  const std::vector<fs::path>& files);

/// The store and the id in a published environment's URI.
[[nodiscard]] std::pair<std::string, std::string> split_published_uri(const std::string& uri);
[[nodiscard]] bundle::Manifest fetch_manifest(Store& store, const std::string& id);
/// The layer in the build cache, downloaded and verified if it is not there.
[[nodiscard]] fs::path fetch_layer(Store& store, const bundle::LayerRef& layer);

struct Listed {
  std::string uri;
  bundle::Manifest manifest;
  Time last_used;
};

[[nodiscard]] std::vector<Listed> list_environments(Store& store);
/// Removes the environments that nobody has published or submitted for `age`, then whatever only they used.
std::vector<Object> collect_garbage(Store& store, std::chrono::seconds age, const Strings& keep, bool dry_run);

}  // namespace envship::store
