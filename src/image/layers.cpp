#include "image/layers.hpp"

#include <isa-l/igzip_lib.h>

#include "base/hash.hpp"
#include "base/helpers.hpp"
#include "base/parallel.hpp"
#include "cache/cache.hpp"
#include "output/deflate.hpp"
#include "output/launch_files.hpp"
#include "output/layer_plan.hpp"
#include "output/tar_gz.hpp"

namespace envship::image {
namespace {

using output::Encoded;

output::GzipSettings under(std::string_view folder) {
  return {.root = folder == "/" ? "" : std::string(folder.substr(1)) + "/"};
}

/// Both digests in one pass.
Json digests_of(const Fd& gzip) {
  const auto state = std::make_unique<inflate_state>();
  isal_inflate_init(state.get());
  state->crc_flag = ISAL_GZIP;
  Sha256 packed;
  Sha256 plain;
  std::string buffer(1 << 18, '\0');
  for (std::uint64_t offset = 0, size = gzip.size(); offset < size; offset += buffer.size()) {
    std::string input = gzip.read(offset, std::min<std::uint64_t>(buffer.size(), size - offset));
    packed.add(input);
    state->next_in = reinterpret_cast<std::uint8_t*>(input.data());
    state->avail_in = input.size();
    for (bool more = true; more;
         more = state->block_state != ISAL_BLOCK_FINISH && (state->avail_in > 0 || state->avail_out == 0)) {
      state->next_out = reinterpret_cast<std::uint8_t*>(buffer.data());
      state->avail_out = buffer.size();
      if (isal_inflate(state.get()) != ISAL_DECOMP_OK) throw Error("cannot read back {}", gzip.path());
      plain.add(std::string_view(buffer).substr(0, buffer.size() - state->avail_out));
    }
  }
  return {{"digest", "sha256:" + to_hex(packed.digest())},
          {"diff_id", "sha256:" + to_hex(plain.digest())},
          {"size", gzip.size()}};
}

ImageLayer layer_for(const std::string& inputs, std::string contents,
                     const std::function<std::vector<Encoded>()>& runs) {
  const std::string key = key_of(output::deflate_edition, inputs);
  const std::string name = key + ".tar.gz";
  auto known = cache::recall(key);
  const bool reused = known.has_value();
  if (!reused) {
    const Fd made = Fd::create(cache::scratch().fresh());
    output::join_runs(runs(), made, false);
    known = digests_of(made);
    cache::keep(made.path(), name);
    cache::remember(key, *known, name);
  }
  return {
      {known->at("digest"), known->at("size")}, known->at("diff_id"), cache::item(name), std::move(contents), reused};
}

ImageLayer joined(const std::vector<Encoded>& runs, const Strings& names) {
  Key key;
  for (const Encoded& run : runs) key.add(run.file.filename().native());
  return layer_for(key.add("image layer").hex(), join(names, " "), [&] { return runs; });
}

/// Its manifest lists no packages, so that this layer stays the same when they change.
ImageLayer launcher_layer(const Environment& environment, const output::ProjectFolders& project) {
  bundle::Manifest manifest = output::describe(environment, {});
  output::point_at_project(manifest.variables, project);
  return layer_for(
      key_of("launcher layer", serialize(manifest), stamp_of(launcher_for(manifest.arch))), "launcher", [&] {
        return std::vector{
            output::deflate_items(output::launch_files(manifest, std::nullopt), under(bundle::placeholder))};
      });
}

}  // namespace

std::vector<ImageLayer> environment_layers(const Environment& environment, Selection selection,
                                           const output::ProjectFolders& project, output::Statistics& statistics) {
  selection.for_bundle = true;
  selection.prefix = bundle::placeholder;
  const auto runs =
      output::encode_packages(environment.packages, environment, selection, as_deflate_run(under(bundle::placeholder)));
  std::vector<output::Weighed> weighed;
  for (const auto& [package, run] : std::views::zip(environment.packages, runs)) {
    statistics.add(package, run.summary, run.reused);
    weighed.push_back(output::Weighed::of(package.info, run.summary.size));
  }
  auto layers = parallel_map(output::plan_layers(weighed), [&](const std::vector<std::size_t>& members) {
    return joined(
        members | std::views::transform([&](auto i) { return runs[i]; }) | std::ranges::to<std::vector>(),
        members | std::views::transform([&](auto i) { return weighed[i].name; }) | std::ranges::to<Strings>());
  });
  layers.push_back(launcher_layer(environment, project));
  return layers;
}

ImageLayer temporary_folders_layer() {
  return layer_for(key_of("temporary folders"), "temporary folders", [] {
    const auto open_to_all = [](const char* path) {
      return Item{.entry = {.path = path, .kind = Kind::folder}, .mode = 01777};
    };
    return std::vector{output::deflate_items({open_to_all("tmp"), open_to_all("var/tmp")}, {})};
  });
}

ImageLayer whiteout_layer(const Strings& folders) {
  return layer_for(key_of("whiteout", folders), "without the base's environment", [&] {
    std::vector<Item> marks;
    for (const fs::path folder : folders)
      marks.push_back(
          Item::with_text(folder.relative_path().parent_path() / (".wh." + folder.filename().native()), ""));
    return std::vector{output::deflate_items(std::move(marks), {})};
  });
}

ImageLayer package_layer(const Package& package, std::string_view folder, const Environment& environment) {
  return joined(output::encode_packages(std::array{package}, environment, {.for_job = folder != "/"},
                                        as_deflate_run(under(folder))),
                {package.info.name});
}

}  // namespace envship::image
