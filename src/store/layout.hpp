// What a store holds, and how publishers and the collector keep out of each other's way. docs/formats.md has the
// layout.
//
// A publisher first writes a lease that names its objects, and then waits while a collector's mark is there. A
// collector first writes its mark, and then reads the leases. So one of the two always sees the other.
#pragma once

#include "bundle/manifest.hpp"
#include "store/store.hpp"

namespace envship::store {

/// A collector renews its mark as it goes, so an older one was left by a collector that died.
inline constexpr std::chrono::minutes mark_life(10);

/// Says that a place is a store, and of which format.
inline constexpr const char* store_mark = "envship-store.json";

[[nodiscard]] std::string layer_name(const bundle::LayerRef& layer);
[[nodiscard]] std::string manifest_name(const std::string& id);
/// A name that follows the file's content and keeps its own name, which Spark passes on to the job.
[[nodiscard]] std::string file_name(const fs::path& file);

[[nodiscard]] bool is_release_uri(const std::string& uri);
/// The store and the manifest's id in the URI of a published environment or of a release.
[[nodiscard]] std::pair<std::string, std::string> split_published_uri(const std::string& uri);
/// A pin is a lease that lasts until it is removed by its name.
[[nodiscard]] std::string pin_object(const std::string& id, const std::string& name);
[[nodiscard]] std::string pin_name_in(const Object& pin);
/// The manifest's id in the name of a manifest, a release, a lease or a pin.
[[nodiscard]] std::string id_in(const Object& object);

/// The objects of a folder whose names envship gave. A store may share its place with other data, or be a mistyped
/// path, and Hadoop leaves markers for folders in S3.
[[nodiscard]] std::vector<Object> list_own(Store& store, const std::string& folder);
void put_text(Store& store, const std::string& name, std::string_view text);
[[nodiscard]] std::optional<std::string> get_text(Store& store, const std::string& name);

[[nodiscard]] Time now();

}  // namespace envship::store
