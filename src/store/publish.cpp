#include "store/publish.hpp"

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/report.hpp"
#include "cache/cache.hpp"

namespace envship::store {
namespace {

using namespace std::chrono_literals;

constexpr int streams = 8;
void take_lease(Store& store, const std::string& id, const Strings& objects) {
  const std::string name = std::format("leases/{}-{:.8}-{:%Y%m%d}", id, key_of(objects), now());
  const auto collecting = [](const Object& mark) { return now() - mark.modified < mark_life; };
  // A collector that had already condemned today's lease may remove it, so look again after each wait.
  for (std::optional<report::Progress> waiting;; net::pause(500ms)) {
    if (!store.has(name)) put_text(store, name, join(objects, "\n"));
    if (std::ranges::none_of(list_own(store, "collecting"), collecting) && store.has(name)) return;
    if (!waiting) waiting.emplace("Waiting for `envship store gc` to finish");
  }
}

/// Layers prove themselves on the node. Launchers and scripts cannot, so one that is already there is compared.
bool has_same(Store& store, const std::string& name, const fs::path& file) {
  const fs::path copy = cache::scratch().fresh();
  if (!store.get(name, copy)) return false;
  if (sha256_hex(Fd(copy)) == sha256_hex(Fd(file))) return true;
  throw Error("{}/{} is not the file that its name stands for", store.uri(), name)
      .hint("find out who changed it, then delete it");
}

}  // namespace

Published publish(Store& store, const bundle::Manifest& manifest,
                  const std::function<fs::path(const bundle::LayerRef&)>& layer_file,
                  const std::vector<fs::path>& files, const std::string& pin_label) {
  const std::string id = manifest.id();
  const auto layers = manifest.all_layers();
  Strings objects = layers | std::views::transform(layer_name) | std::ranges::to<Strings>();
  objects.append_range(files | std::views::transform(file_name));
  const std::string pin = pin_label.empty() ? "" : std::format("{}-{:.8}", pin_label, key_of(id, objects));
  if (!pin.empty() && !store.has(pin_object(id, pin))) put_text(store, pin_object(id, pin), join(objects, "\n"));
  take_lease(store, id, objects);

  std::map<std::string, std::uint64_t> present;
  for (const Object& object : list_own(store, "layers")) present[object.name] = object.size;
  std::vector<bundle::LayerRef> missing;
  for (const auto& [name, layer] : std::views::zip(objects, layers)) {
    if (!present.contains(name)) {
      missing.push_back(layer);
    } else if (present[name] != layer.size) {
      throw Error("the layer {}/{} is damaged: it has the wrong size", store.uri(), name)
          .hint("delete it, and publish again");
    }
  }
  // Nothing in a store is ever rewritten, so a damaged layer would stay there.
  auto uploads = parallel_map(missing, [&](const bundle::LayerRef& layer) {
    const fs::path file = layer_file(layer);
    bundle::Layer({file}, layer).verify();
    return std::pair(layer_name(layer), Fd(file));
  });
  for (const auto& [name, file] : std::views::zip(objects | std::views::drop(layers.size()), files)) {
    if (!has_same(store, name, file)) uploads.emplace_back(name, Fd(file));
  }

  Published published{.uri = store.uri() + "/" + manifest_name(id), .uploaded = uploads.size(), .pin = pin};
  for (const auto& upload : uploads) published.uploaded_bytes += upload.second.size();
  if (!uploads.empty()) {
    std::ranges::sort(uploads, std::greater(), [](const auto& upload) { return upload.second.size(); });
    report::Progress progress(
        std::format("Uploading {} ({})", count_of(uploads.size(), "file"), human_size(published.uploaded_bytes)),
        published.uploaded_bytes);
    concurrent_for(uploads.size(), streams, [&](std::size_t i) {
      store.put(uploads[i].first, uploads[i].second);
      progress.advance(uploads[i].second.size());
    });
  }
  if (store.has(manifest_name(id))) return published;
  if (!store.has(store_mark)) put_text(store, store_mark, "{\"format\": 2}\n");
  put_text(store, manifest_name(id), serialize(manifest));
  return published;
}

void note_use(Store& store, const std::string& id) { take_lease(store, id, {}); }

bundle::Manifest fetch_manifest(Store& store, const std::string& id) {
  const std::string uri = store.uri() + "/" + manifest_name(id);
  const auto text = get_text(store, manifest_name(id));
  if (!text)
    throw Error("{} does not exist", uri)
        .hint("`envship store ls` shows what does; publish it again if it was collected");
  bundle::Manifest manifest = bundle::parse_manifest(*text, uri);
  if (manifest.id() != id)
    throw Error("{} is not the manifest that its name stands for", uri).hint("delete it, and publish again");
  return manifest;
}

fs::path fetch_layer(Store& store, const bundle::LayerRef& layer) {
  const auto download = [&](const fs::path& made) {
    const std::string uri = store.uri() + "/" + layer_name(layer);
    if (!store.get(layer_name(layer), made))
      throw Error("the layer {} is missing", uri).hint("publish the environment again");
    try {
      bundle::Layer({made}, layer).verify();
    } catch (const Error& error) {
      throw Error("{}", replace_all(error.what(), made.native(), uri))
          .hint("delete it, and publish the environment again");
    }
  };
  return cache::item_for(layer.sha256, layer.file_name(), download, cache::Checked::by_readers);
}

}  // namespace envship::store
