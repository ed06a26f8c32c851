#include "image/image.hpp"

#include <mutex>

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/report.hpp"
#include "cache/cache.hpp"
#include "document/documents.hpp"

namespace envship::image {
namespace {

constexpr int streams = 4;

/// Everything of the base's stays, but for the variables that choose Python. There is no time of building in it, so
/// the same input gives the same digest.
Json extended_config(const BaseImage& base, const std::vector<ImageLayer>& layers) {
  Json config = base.config;
  Strings variables = at_path(config, "/config/Env").is_array() ? config["config"]["Env"].get<Strings>() : Strings();
  const auto old_path = std::ranges::find_if(variables, [](const auto& entry) { return entry.starts_with("PATH="); });
  const std::string path = old_path == variables.end() ? "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
                                                       : old_path->substr(5);
  std::erase_if(variables, [](const auto& entry) {
    return starts_with_any(entry, {"PATH=", "PYSPARK_PYTHON=", "PYSPARK_DRIVER_PYTHON="});
  });
  variables.append_range(Strings{std::format("PATH={}/bin:{}", bundle::placeholder, path),
                                 "PYSPARK_PYTHON=" + python_in_image(), "PYSPARK_DRIVER_PYTHON=" + python_in_image()});
  config["config"]["Env"] = variables;
  if (!base.repository) config["config"]["Cmd"] = {python_in_image()};
  // A history, if there is one, must have an entry for every layer.
  const bool has_history = !base.repository || !at_path(config, "/history").empty();
  for (const ImageLayer& layer : layers) {
    config["rootfs"]["diff_ids"].push_back(layer.diff_id);
    if (has_history)
      config["history"].push_back(
          {{"created", config.value("created", "2000-01-01T00:00:00Z")}, {"created_by", "envship: " + layer.contents}});
  }
  return config;
}

/// In the base's family of media types, since old registries take only Docker's. A layout takes only OCI's.
Json extended_manifest(const BaseImage& base, const std::vector<ImageLayer>& layers, const Blob& config,
                       const Reference& destination) {
  const bool docker =
      base.manifest.value("mediaType", "").contains("docker") && destination.kind == Reference::Kind::registry;
  const std::string docker_layer = "application/vnd.docker.image.rootfs.diff.tar.gzip";
  const std::string layer_type = docker ? docker_layer : "application/vnd.oci.image.layer.v1.tar+gzip";
  const auto describe = [](const std::string& type, const Blob& blob) {
    return Json{{"mediaType", type}, {"digest", blob.digest}, {"size", blob.size}};
  };
  Json all = base.manifest.at("layers");
  for (Json& layer : all) {
    if (layer["mediaType"] == docker_layer) layer["mediaType"] = layer_type;
  }
  for (const ImageLayer& layer : layers) all.push_back(describe(layer_type, layer.blob));
  return {{"schemaVersion", 2},
          {"mediaType", docker ? "application/vnd.docker.distribution.manifest.v2+json"
                               : "application/vnd.oci.image.manifest.v1+json"},
          {"config", describe(docker ? "application/vnd.docker.container.image.v1+json"
                                     : "application/vnd.oci.image.config.v1+json",
                              config)},
          {"layers", all}};
}

const fs::path& sound_file(const ImageLayer& layer) {
  if (layer.reused && sha256_hex(Fd(layer.file)) != hex_of(layer.blob.digest))
    throw Damaged(Error("the cached layer {} is damaged", layer.file), layer.file);
  return layer.file;
}

}  // namespace

std::string python_in_image() { return std::format("{}/bin/python", bundle::placeholder); }

bool has_environment(const BaseImage& base) {
  return to_text(at_path(base.config, "/config/Env")).contains(bundle::placeholder);
}

Pushed push_image(const BaseImage& base, const std::vector<ImageLayer>& layers, const Version& glibc,
                  const Reference& destination) {
  if (destination.kind == Reference::Kind::scratch) throw Error("`scratch` can only be a base");
  const bool same_registry =
      base.reference.kind == Reference::Kind::registry && base.reference.place == destination.place;
  const auto target = destination.kind == Reference::Kind::registry
                          ? open_registry(destination, true, same_registry ? base.reference.name : "")
                          : open_layout(destination, true);
  require_libc(base, glibc, !same_registry);

  const Json& base_layers = base.manifest.at("layers");
  Pushed pushed{.layers = base_layers.size() + layers.size()};
  std::mutex mutex;
  report::Progress progress("Writing " + destination.str(), pushed.layers);
  concurrent_for(pushed.layers, streams, [&](std::size_t i) {
    const bool is_base = i < base_layers.size();
    const Blob blob = is_base ? blob_in(base_layers[i]) : layers[i - base_layers.size()].blob;
    if (!target->has(blob) && !(is_base && target->mount(blob, base.reference))) {
      target->put(blob, is_base ? base.repository->fetch(blob) : sound_file(layers[i - base_layers.size()]));
      const std::scoped_lock lock(mutex);
      ++pushed.pushed_layers;
      pushed.pushed_bytes += blob.size;
    }
    progress.advance();
  });

  const std::string config = to_text(extended_config(base, layers));
  const Blob config_blob{digest_of(config), config.size()};
  const fs::path config_file = cache::scratch().fresh();
  write_file(config_file, config);
  if (!target->has(config_blob)) target->put(config_blob, config_file);
  const std::string manifest = to_text(extended_manifest(base, layers, config_blob, destination));
  target->tag(manifest);
  pushed.digest = digest_of(manifest);
  pushed.reference = destination.pinned(pushed.digest);
  return pushed;
}

}  // namespace envship::image
