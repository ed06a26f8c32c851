#pragma once

#include "bundle/release_record.hpp"
#include "store/layout.hpp"

namespace envship::store {

/// A release's place in any store.
struct ReleaseAddress {
  std::string manifest;
  std::string id;

  [[nodiscard]] static ReleaseAddress of(const bundle::ReleaseRecord& record) { return {record.manifest, record.id()}; }
  /// From a release's URI, or the name of its object.
  [[nodiscard]] static ReleaseAddress in(const std::string& uri);
  [[nodiscard]] std::string object() const { return std::format("releases/{}-{}.json", manifest, id); }
  [[nodiscard]] std::string uri_in(const Store& store) const { return store.uri() + "/" + object(); }
  bool operator==(const ReleaseAddress&) const = default;
};

/// Call it once the manifest is in the store. A record that is there already stays, with its first author and time.
void put_release(Store& store, const bundle::ReleaseRecord& record);
[[nodiscard]] bundle::ReleaseRecord fetch_release(Store& store, const ReleaseAddress& address);
/// What a tag or an id stands for in this store.
[[nodiscard]] ReleaseAddress find_release(Store& store, const std::string& name);
/// Whether a word has the form of a tag, of a release's id or of a release's URI.
[[nodiscard]] bool may_name_release(const std::string& word);

struct ListedRelease {
  bundle::ReleaseRecord record;
  Strings tags;
  Time last_used;
};

/// The newest first. A record that cannot be read is passed over, with a warning.
[[nodiscard]] std::vector<ListedRelease> list_releases(Store& store);

}  // namespace envship::store
