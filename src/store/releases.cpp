#include "store/releases.hpp"

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/report.hpp"
#include "store/listing.hpp"
#include "store/tags.hpp"

namespace envship::store {

ReleaseAddress ReleaseAddress::in(const std::string& uri) {
  const auto [manifest, id] = cut(fs::path(uri).stem().native(), "-");
  return {manifest, id};
}

void put_release(Store& store, const bundle::ReleaseRecord& record) {
  const std::string name = ReleaseAddress::of(record).object();
  if (!store.has(name)) put_text(store, name, serialize(record));
}

bundle::ReleaseRecord fetch_release(Store& store, const ReleaseAddress& address) {
  const std::string uri = address.uri_in(store);
  const auto text = get_text(store, address.object());
  if (!text)
    throw Error("the release {} does not exist", uri)
        .hint("`envship release list` shows those that do; publish it again if it was collected");
  bundle::ReleaseRecord record = bundle::parse_release_record(*text, uri);
  if (ReleaseAddress::of(record) != address)
    throw Error("{} is not the release that its name stands for", uri).hint("delete it, and publish again");
  return record;
}

ReleaseAddress find_release(Store& store, const std::string& name) {
  if (!is_hex(name, 16)) return existing_tag(store, name).release().value();
  for (const Object& object : list_own(store, "releases")) {
    if (ReleaseAddress::in(object.name).id == name) return ReleaseAddress::in(object.name);
  }
  throw Error("{} has no release {}", store.uri(), name).hint("`envship release list` shows those that it has");
}

bool may_name_release(const std::string& word) { return is_release_uri(word) || is_hex(word, 16) || is_tag_name(word); }

std::vector<ListedRelease> list_releases(Store& store) {
  const std::vector<Object> objects = list_own(store, "releases");
  std::vector<ListedRelease> listed(objects.size());
  concurrent_for(objects.size(), 8, [&](std::size_t i) {
    try {
      listed[i].record = fetch_release(store, ReleaseAddress::in(objects[i].name));
    } catch (const Error& error) {
      report::warn(std::format("{}\n{}", error.what(), error.hint()));
    }
  });
  std::map<std::string, Strings> tags;
  for (const Tag& tag : list_tags(store)) {
    if (const auto release = tag.release()) tags[release->object()].push_back(tag.name);
  }
  std::map<std::string, Time> uses = last_uses(store);
  for (const auto& [object, release] : std::views::zip(objects, listed)) {
    release.tags = tags[object.name];
    release.last_used = std::max(object.modified, uses[id_in(object)]);
  }
  std::erase_if(listed, [](const ListedRelease& release) { return release.record.manifest.empty(); });
  std::ranges::stable_sort(listed, std::greater(), [](const ListedRelease& release) { return release.record.at; });
  return listed;
}

}  // namespace envship::store
