#include "bundle/manifest.hpp"

#include "base/hash.hpp"

namespace envship::bundle {

void to_json(Json& json, const LayerRef& layer) {
  json = {
      {"sha256", layer.sha256}, {"size", layer.size}, {"unpacked_size", layer.unpacked_size}, {"files", layer.files}};
}

void from_json(const Json& json, LayerRef& layer) {
  layer = {json.at("sha256"), json.at("size"), json.at("unpacked_size"), json.at("files")};
}

void to_json(Json& json, const PackageInfo& info) {
  // Field by field, since a list in braces would copy each value twice, and a manifest has hundreds of packages.
  json["name"] = info.name;
  json["version"] = info.version;
  json["origin"] = info.origin;
  json["license"] = info.license;
  json["depends"] = info.depends;
  json["provides"] = info.provides;
  if (!info.source.empty()) json["source"] = info.source;
}

void from_json(const Json& json, PackageInfo& info) {
  info = {json.at("name"),    json.at("version"),  json.at("origin"),       json.at("license"),
          json.at("depends"), json.at("provides"), json.value("source", "")};
}

void to_json(Json& json, const PackedPackage& package) {
  json = package.info;
  json["size"] = package.size;
  json["files"] = package.files;
  json["layer"] = package.layer;
  json["first_file"] = package.first_file;
}

void from_json(const Json& json, PackedPackage& package) {
  package = {json.get<PackageInfo>(), json.at("size"), json.at("files"), json.at("layer"), json.at("first_file")};
}

namespace {

// The text starts with its own SHA-256, so that checking it takes one pass and no canonical form.
constexpr std::string_view id_opening = R"({"id": ")";
constexpr std::string_view id_closing = "\",";
constexpr std::size_t body_offset = id_opening.size() + 64 + id_closing.size();

/// Everything after the id. The packages come last, on a line of their own, which the launcher skips.
std::string body_of(const Manifest& manifest) {
  const bool has_sources =
      std::ranges::any_of(manifest.packages, [](const PackedPackage& package) { return !package.info.source.empty(); });
  std::string body = to_text({{"format", has_sources ? 2 : 1},
                              {"python", manifest.python},
                              {"executable", manifest.executable},
                              {"arch", manifest.arch},
                              {"glibc", manifest.glibc},
                              {"variables", manifest.variables},
                              {"layers", manifest.layers},
                              {"job", manifest.job}},
                             1);
  body = body.substr(1, body.size() - 3);
  return std::format("{},\n \"packages\": {}\n}}\n", body, to_text(manifest.packages));
}

Manifest from_document(const Json& json) {
  Manifest manifest{.python = json.at("python"),
                    .executable = json.at("executable"),
                    .arch = json.at("arch"),
                    .glibc = json.at("glibc"),
                    .variables = json.at("variables"),
                    .packages = json.value("packages", Json::array()),
                    .layers = json.at("layers"),
                    .job = json.at("job")};
  const auto sound_layer = [](const LayerRef& layer) { return is_sha256_hex(layer.sha256) && layer.size < 1ULL << 44; };
  const auto sound_package = [&](const PackedPackage& package) {
    return package.layer < std::max(manifest.layers.size(), 1UZ);
  };
  if (!is_safe_path(manifest.executable) || manifest.job.size() > 1 || manifest.layers.size() > 512 ||
      !std::ranges::all_of(manifest.all_layers(), sound_layer) ||
      !std::ranges::all_of(manifest.packages, sound_package)) {
    throw Error("a path or a layer in it is not valid");
  }
  return manifest;
}

Json parse_shallow(std::string_view text) {
  return Json::parse(text, [](int depth, Json::parse_event_t, Json&) {
    if (depth > 16) throw Error("it is nested too deeply");
    return true;
  });
}

}  // namespace

std::vector<LayerRef> Manifest::all_layers() const {
  std::vector<LayerRef> all = layers;
  all.append_range(job);
  return all;
}

std::uint64_t Manifest::packed_size() const {
  return std::ranges::fold_left(all_layers() | std::views::transform(&LayerRef::size), 0ULL, std::plus());
}

std::string Manifest::id() const { return sha256_hex(body_of(*this)); }

std::string serialize(const Manifest& manifest) {
  const std::string body = body_of(manifest);
  return std::format("{}{}{}{}", id_opening, sha256_hex(body), id_closing, body);
}

Manifest parse_manifest(std::string_view text, std::string_view origin, Detail detail) {
  const auto damaged = [&](std::string_view how) {
    return Error("the manifest {} is damaged: {}", origin, how).hint("copy it again, or pack the environment again");
  };
  if (text.size() > largest_manifest) throw damaged(std::format("it is larger than {}", human_size(largest_manifest)));
  if (text.size() < body_offset || !text.starts_with(id_opening) ||
      text.substr(id_opening.size(), 64) != sha256_hex(text.substr(body_offset))) {
    throw damaged("it does not match its SHA-256");
  }
  int format = 0;
  try {
    const std::size_t packages = detail == Detail::to_run ? text.rfind(",\n \"packages\":") : std::string_view::npos;
    const Json json = packages == std::string_view::npos ? parse_shallow(text)
                                                         : parse_shallow(std::string(text.substr(0, packages)) + "}");
    format = json.at("format");
    if (format >= 1 && format <= manifest_format) return from_document(json);
  } catch (const std::exception& error) {
    throw damaged(error.what());
  }
  throw Error("{} has format {}, and this envship reads formats up to {}", origin, format, manifest_format)
      .hint("upgrade envship");
}

Manifest read_manifest(const fs::path& file, Detail detail) {
  const Fd text(file);
  return parse_manifest(text.read(0, std::min(text.size(), largest_manifest + 1)), text.path(), detail);
}

}  // namespace envship::bundle
