#include "store/collect.hpp"

#include <set>

#include "base/hash.hpp"
#include "base/report.hpp"
#include "store/listing.hpp"
#include "store/tags.hpp"

namespace envship::store {
namespace {

using namespace std::chrono_literals;

/// A lease is written once a day, so a publisher that is still at work may have one that is a day old.
constexpr auto lease_life = 48h;

/// The released version wrote no mark, and its publishing started with a lease. Layers alone prove nothing: a bundle
/// has those too.
bool is_store(Store& store) {
  return store.has(store_mark) || !list_own(store, "leases").empty() || !list_own(store, "envs").empty();
}

/// Of a manifest that cannot be read, every hash in its text is taken for a layer's.
Strings layers_named_by(Store& store, const Object& manifest) {
  const std::string text = get_text(store, manifest.name).value_or("");
  if (const auto parsed = parse_or_warn(store, manifest, text))
    return parsed->all_layers() | std::views::transform(layer_name) | std::ranges::to<Strings>();
  Strings layers;
  for (const std::string& word : split(text, "\"")) {
    if (is_sha256_hex(word)) layers.push_back(layer_name({.sha256 = word}));
  }
  return layers;
}

Strings tagged_manifests(Store& store) {
  Strings ids;
  for (const Tag& tag : list_tags(store))
    ids.append_range(tag.kept() | std::views::transform(&ReleaseAddress::manifest));
  return ids;
}

class Collector {
 public:
  Collector(Store& store, bool dry_run) : store_(store), dry_run_(dry_run) { renew_mark(); }
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;
  ~Collector() {
    try {
      take_interrupt();
      for (const auto& mark : marks_) store_.remove(mark);
    } catch (const std::exception& error) {
      report::warn(error.what());
    }
  }

  std::vector<Object> collect(std::chrono::seconds age, const Strings& keep) {
    // Objects are listed before leases, so whatever is uploaded meanwhile is not a candidate.
    std::vector<Object> objects = list_own(store_, "files");
    objects.append_range(list_own(store_, "layers"));
    const auto manifests = list_own(store_, "envs");
    const auto releases = list_own(store_, "releases");
    const auto leases = list_own(store_, "leases");
    const auto pins = list_own(store_, "pins");
    const auto published = manifests | std::views::transform(id_in) | std::ranges::to<std::set>();
    for (const std::string& id : keep) {
      if (!published.contains(id))
        throw Error("--keep names {}, which is not in {}", manifest_name(id), store_.uri())
            .hint("`envship store ls` shows what is; nothing was removed");
    }
    // A lease is written once a day, so the last use may have been up to a day after it.
    const Time cutoff = now() - age - (age > 0s ? 24h : 0h);

    std::set<std::string> kept(keep.begin(), keep.end());
    kept.insert_range(pins | std::views::transform(id_in));
    kept.insert_range(tagged_manifests(store_));
    for (const Object& manifest : manifests) {
      if (manifest.modified > cutoff) kept.insert(id_in(manifest));
    }
    for (const Object& lease : leases) {
      const bool unfinished = !published.contains(id_in(lease)) && now() - lease.modified < lease_life;
      if (lease.modified > cutoff || unfinished) kept.insert(id_in(lease));
    }
    const auto is_kept = [&](const Object& object) { return kept.contains(id_in(object)); };
    std::set<std::string> needed;
    for (const Object& lease : leases | std::views::filter(is_kept))
      needed.insert_range(lines(get_text(store_, lease.name).value_or("")));
    for (const Object& pin : pins) needed.insert_range(lines(get_text(store_, pin.name).value_or("")));
    for (const Object& manifest : manifests | std::views::filter(is_kept))
      needed.insert_range(layers_named_by(store_, manifest));

    // What names others goes first, so that no release is ever left without its manifest, nor that without its layers.
    remove_unless(releases, is_kept);
    remove_unless(manifests, is_kept);
    remove_unless(leases, is_kept);
    remove_unless(objects, [&](const Object& object) { return needed.contains(object.name); });
    for (const auto* folder : {"tmp", "collecting"}) {
      remove_unless(list_own(store_, folder), [](const Object& object) { return now() - object.modified < 24h; });
    }
    return removed_;
  }

 private:
  void renew_mark() {
    if (dry_run_ || now() - marked_ < mark_life / 2) return;
    marked_ = now();
    put_text(store_, marks_.emplace_back("collecting/" + cut(temporary_name(), "/").second), "\n");
  }

  void remove_unless(const std::vector<Object>& objects, const std::function<bool(const Object&)>& stays) {
    for (const Object& object : objects | std::views::filter(std::not_fn(stays))) {
      renew_mark();
      if (!dry_run_) store_.remove(object.name);
      removed_.push_back(object);
    }
  }

  Store& store_;
  bool dry_run_;
  Strings marks_;
  Time marked_;
  std::vector<Object> removed_;
};

}  // namespace

std::vector<Object> collect_garbage(Store& store, std::chrono::seconds age, const Strings& keep, bool dry_run) {
  if (store.has("manifest.json") && store.has("python")) {
    report::note(std::format("{} is a bundle, so nothing is removed from it", store.uri()));
    return {};
  }
  if (keep.empty() && !is_store(store)) {
    report::note(std::format("Nothing has been published to {}", store.uri()));
    return {};
  }
  return Collector(store, dry_run).collect(age, keep);
}

}  // namespace envship::store
