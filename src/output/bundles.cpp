#include "output/bundles.hpp"

#include <unistd.h>

#include "base/hash.hpp"
#include "base/helpers.hpp"
#include "base/parallel.hpp"
#include "cache/cache.hpp"
#include "environment/pieces.hpp"
#include "output/layer_plan.hpp"

namespace envship::output {
namespace {

using bundle::LayerPlace;
using bundle::LayerRef;

Json write_layer(const Contents& contents, const Fd& to) {
  auto entries = contents.items | std::views::transform(&Item::entry) | std::ranges::to<std::vector>();
  const LayerRef ref = bundle::write_layer(to, std::move(entries), [&](auto entry, auto offset, auto buffer) {
    contents.items[entry].read(offset, buffer);
  });
  return {{"name", ref.file_name()}, {"layer", ref}};
}

const Encoding as_layer{"layer", write_layer};

LayerRef merged(std::span<const bundle::LayerPart> parts) {
  Key key;
  for (const auto& part : parts) key.add(part.ref.sha256).add(part.begin).add(part.end);
  if (const auto known = cache::recall(key.hex())) return *known;
  const fs::path made = cache::scratch().fresh();
  const LayerRef ref = bundle::merge_layers(Fd::create(made), parts);
  cache::keep(made, ref.file_name());
  cache::remember(key.hex(), ref, ref.file_name());
  return ref;
}

Package interpreter_links(const Interpreter& python) {
  const std::string target = fs::path(python.executable).filename();
  return Package::of({.name = "python-links"}, {File::link("bin/python", target), File::link("bin/python3", target)});
}

/// Every file of a bundle folder has one time, to the nanosecond. So a layer that still has its manifest's has not been
/// written to. Tools that level times use whole seconds.
bool is_untouched(const fs::path& folder, const LayerRef& layer) {
  struct stat file{};
  struct stat manifest{};
  return lstat((folder / "layers" / layer.file_name()).c_str(), &file) == 0 &&
         lstat((folder / "manifest.json").c_str(), &manifest) == 0 && std::cmp_equal(file.st_size, layer.size) &&
         file.st_mtim.tv_nsec != 0 && modification_time(file) == modification_time(manifest);
}

/// Packs the packages into further layers of the bundle.
void add_layers(LocalBundle& local, std::span<const Package> packages, const Environment& environment,
                Selection selection, Statistics& statistics) {
  selection.for_bundle = true;
  const std::vector<Encoded> encoded = encode_packages(packages, environment, selection, as_layer);
  std::vector<Weighed> weighed;
  for (const auto& [package, result] : std::views::zip(packages, encoded))
    weighed.push_back(Weighed::of(package.info, result.summary.size));
  const auto plan = plan_layers(weighed);
  const auto layers = parallel_map(plan, [&](const std::vector<std::size_t>& members) {
    std::vector<bundle::LayerPart> parts;
    for (const std::size_t i : members) parts.push_back({{encoded[i].file}, encoded[i].facts.at("layer")});
    return parts.size() == 1 ? parts[0].ref : merged(parts);
  });

  bundle::Manifest& manifest = local.manifest;
  for (const auto& [layer, members] : std::views::zip(layers, plan)) {
    std::uint64_t first_file = 0;
    for (const std::size_t i : members) {
      const Summary& summary = encoded[i].summary;
      const std::uint64_t first = std::exchange(first_file, first_file + summary.files);
      if (packages[i].info.origin.empty()) continue;
      manifest.packages.push_back({packages[i].info, summary.size, summary.files, manifest.layers.size(), first});
      manifest.glibc = std::max(manifest.glibc, summary.glibc);
      statistics.add(packages[i], summary, encoded[i].reused);
    }
    local.places.insert(local.places.begin() + std::ssize(manifest.layers), {cache::item(layer.file_name())});
    manifest.layers.push_back(layer);
  }
}

void remove_package(LocalBundle& local, const std::string& id, const LayerSource& fetch) {
  auto& packages = local.manifest.packages;
  const auto found = std::ranges::find(packages, id, [](const auto& package) { return package.info.id(); });
  const bundle::PackedPackage gone = std::move(*found);
  packages.erase(found);
  LayerRef& layer = local.manifest.layers[gone.layer];
  const LayerPlace place = fetch(gone.layer);
  layer = merged(std::array<bundle::LayerPart, 2>{
      {{place, layer, 0, gone.first_file}, {place, layer, gone.first_file + gone.files}}});
  local.places[gone.layer] = {cache::item(layer.file_name())};
  for (auto& package : packages) {
    if (package.layer == gone.layer && package.first_file > gone.first_file) package.first_file -= gone.files;
  }
}

}  // namespace

LocalBundle build_bundle(const Environment& environment, const Selection& selection, Statistics& statistics) {
  LocalBundle local{.manifest = describe(environment, {})};
  std::vector<Package> packages = environment.packages;
  packages.push_back(interpreter_links(environment.python));
  add_layers(local, packages, environment, selection, statistics);
  return local;
}

void amend_bundle(LocalBundle& bundle, const Environment& wanted, const LayerSource& fetch, Statistics& statistics) {
  for (const bundle::PackedPackage& packed : auto(bundle.manifest.packages)) {
    const auto is_it = [&](const Package& package) { return !package.files && package.info.id() == packed.info.id(); };
    if (std::ranges::any_of(wanted.packages, is_it)) {
      statistics.add({.info = packed.info}, {.size = packed.size, .files = packed.files}, true);
    } else {
      remove_package(bundle, packed.info.id(), fetch);
    }
  }
  std::vector<Package> added = wanted.packages;
  std::erase_if(added, [](const Package& package) { return !package.files; });
  add_layers(bundle, added, wanted, {}, statistics);
  bundle.manifest.variables = wanted.variables;
}

void set_project(LocalBundle& bundle, std::span<const File> files, const Interpreter& python) {
  // After an edit one piece is packed again, and the layer is joined from them without compressing.
  const auto pieces = parallel_map(pieces_of(files), [](std::span<const File> piece) {
    return Package::of({.name = "the project", .origin = "files"}, {std::from_range, piece});
  });
  // Not "for a bundle": a project may well have a share/doc of its own.
  const Selection selection{.for_job = true, .without_bytecode = true};
  std::vector<bundle::LayerPart> parts;
  for (const Encoded& piece :
       encode_packages(pieces, {.arch = bundle.manifest.arch, .python = python}, selection, as_layer))
    parts.push_back({{piece.file}, piece.facts.at("layer")});
  const LayerRef layer = parts.size() == 1 ? parts[0].ref : merged(parts);
  bundle.manifest.job = {layer};
  bundle.places.resize(bundle.manifest.layers.size());
  bundle.places.push_back({cache::item(layer.file_name())});
}

fs::path sealed_launcher(const bundle::Seal& seal) {
  const fs::path launcher = launcher_for(seal.manifest.arch);
  const std::string tail = encode(seal);
  // Every edit makes a new seal, so the launcher's own megabytes are hashed once, and copied inside the kernel.
  const std::string digest =
      cache::memo(key_of("launcher's digest", stamp_of(launcher)), [&] { return sha256_hex(Fd(launcher)); });
  const std::string name = "envship-" + sha256_hex(digest + tail).substr(0, 32);
  return cache::item_for(name, name, [&](const fs::path& made) {
    copy_file_to(launcher, made, 0755);
    const Fd sealed(made, O_WRONLY);
    sealed.write(sealed.size(), tail);
  });
}

fs::path layer_in_cache(const LayerPlace& place, const LayerRef& ref) {
  if (place.file == cache::item(ref.file_name())) return place.file;
  return cache::item_for(
      ref.sha256, ref.file_name(),
      [&](const fs::path& made) { bundle::Layer(place, ref).copy_to(Fd::create(made), 0); },
      cache::Checked::by_readers);
}

void write_bundle_folder(const LocalBundle& bundle, const fs::path& folder, const fs::path& replaced) {
  make_folders(folder / "layers");
  const auto layers = bundle.manifest.all_layers();
  // Nothing is linked from the cache, so that nothing done to one bundle can reach the cache or another bundle.
  parallel_for(layers.size(), [&](std::size_t i) {
    const fs::path name = fs::path("layers") / layers[i].file_name();
    if (is_untouched(replaced, layers[i]) && link((replaced / name).c_str(), (folder / name).c_str()) == 0) return;
    if (!fs::exists(folder / name)) bundle::Layer(bundle.places[i], layers[i]).copy_to(Fd::create(folder / name), 0);
  });
  copy_file_to(launcher_for(bundle.manifest.arch), folder / "python", 0755);
  write_file(folder / "manifest.json", serialize(bundle.manifest));
  const auto now = fs::file_time_type::clock::now();
  for (const auto& entry : fs::recursive_directory_iterator(folder)) fs::last_write_time(entry, now);
}

void write_executable(const LocalBundle& bundle, const fs::path& file) {
  copy_file_to(launcher_for(bundle.manifest.arch), file, 0755);
  const Fd out(file, O_WRONLY);
  std::uint64_t end = out.size();
  for (const auto& [place, ref] : std::views::zip(bundle.places, bundle.manifest.all_layers())) {
    bundle::Layer(place, ref).copy_to(out, std::exchange(end, end + ref.size));
  }
  out.write(end, encode(bundle::Seal{.manifest = bundle.manifest, .layers = bundle::Seal::Layers::embedded}));
}

}  // namespace envship::output
