#include "installed/records.hpp"

#include <simdjson.h>

#include "base/hash.hpp"
#include "base/secrets.hpp"
#include "net/url.hpp"

namespace envship::installed {
namespace {

/// RECORD has its hashes in unpadded, URL-safe base64.
std::string hex_of_record_hash(std::string_view field) {
  if (!field.starts_with("sha256=") || field.size() != 50) return {};
  return to_hex(net::from_base64(replace_all(replace_all(field.substr(7), "-", "+"), "_", "/") + "="));
}

std::string text_at(simdjson::dom::element object, std::string_view key) {
  std::string_view text;
  return object[key].get(text) == simdjson::SUCCESS ? std::string(text) : "";
}

simdjson::dom::array array_at(simdjson::dom::element object, std::string_view pointer) {
  static simdjson::dom::parser parser;
  static const simdjson::dom::array empty = parser.parse(std::string("[]")).get_array();
  simdjson::dom::array array;
  return object.at_pointer(pointer).get(array) == simdjson::SUCCESS ? array : empty;
}

Record parse_conda_record(simdjson::dom::element json) {
  Record record{.info = {.name = text_at(json, "name"),
                         .version = text_at(json, "version"),
                         .origin = "conda",
                         .license = text_at(json, "license")}};
  for (const std::string_view spec : array_at(json, "/depends")) record.info.depends.emplace_back(spec);
  std::ranges::sort(record.info.depends);  // micromamba's order depends on what it has cached.
  for (const simdjson::dom::element entry : array_at(json, "/paths_data/paths")) {
    Record::Path path{.path = text_at(entry, "_path")};
    std::ignore = entry["size_in_bytes"].get(path.size);
    // micromamba does not record the placeholder, but the two hashes give it away.
    const std::string packed = text_at(entry, "sha256");
    const std::string installed = text_at(entry, "sha256_in_prefix");
    path.rewritten = !text_at(entry, "prefix_placeholder").empty() || (!installed.empty() && installed != packed);
    if (ends_with_any(path.path, {".py", ".pyc"})) path.sha256 = installed.empty() ? packed : installed;
    record.paths.push_back(std::move(path));
  }
  // conda names a noarch package's files as installed in `files` alone.
  const auto files = array_at(json, "/files");
  const bool as_packed =
      std::ranges::any_of(record.paths, [](const auto& path) { return path.path.starts_with("site-packages/"); });
  if (as_packed || record.paths.size() < files.size()) {
    for (const std::string_view file : files) record.paths.push_back({.path = std::string(file)});
  }

  Json portable{{"depends", record.info.depends}, {"build_number", 0}};
  for (const auto* key : {"name", "version", "build", "subdir", "fn", "license", "md5", "sha256", "channel", "url"}) {
    portable[key] = without_credentials(text_at(json, key));
  }
  if (std::int64_t number = 0; json["build_number"].get(number) == simdjson::SUCCESS) portable["build_number"] = number;
  record.url = portable.value("url", "") + "#" + portable.value("md5", "");
  const std::string channel = fs::path(portable.value("url", "")).parent_path().parent_path();
  if (!channel.empty() && !ends_with_any(channel, {"/conda-forge", "/pkgs/main"}))
    record.info.source = channel.starts_with("file:") ? "local" : channel;
  record.portable = std::format("{{\"files\":{},{}", simdjson::minify(files), to_text(portable).substr(1));
  return record;
}

}  // namespace

PackageInfo read_metadata(const fs::path& dist_info) {
  const auto [stem_name, stem_version] = cut(dist_info.stem().native(), "-");
  PackageInfo info{.name = normal_name(stem_name), .version = cut(stem_version, "-").first, .origin = "wheel"};
  const auto text =
      try_read_file(dist_info / "METADATA").or_else([&] { return try_read_file(dist_info / "PKG-INFO"); });
  for (const std::string& line : lines(cut(text.value_or(""), "\n\n").first)) {
    const auto [field, value] = cut(line, ": ");
    if (line.empty()) break;
    if (field == "Name") info.name = normal_name(value);
    if (field == "Version") info.version = value;
    if (field == "License-Expression" || (field == "License" && info.license.empty() && value.size() < 40))
      info.license = value;
    if (field == "Requires-Dist") info.depends.push_back(without_credentials(value));
  }
  info.provides[info.name] = info.version;
  // An installer notes where a package came from only if that was no index.
  if (const auto direct = try_read_file(dist_info / "direct_url.json")) {
    const Json noted = Json::parse(*direct, nullptr, false);
    const std::string url = noted.is_object() ? noted.value("url", "file:") : "file:";
    info.source = url.starts_with("file:") ? "local" : without_credentials(url);
  }
  return info;
}

Record read_wheel_record(const fs::path& on_disk, const std::string& dist_info) {
  Record record{.info = read_metadata(on_disk)};
  const std::string site = std::string(bundle::parent_of(dist_info)) + "/";
  for (std::string_view row : lines(try_read_file(on_disk / "RECORD").value_or(""))) {
    // The path may hold commas, and is then quoted. The other two fields never do.
    const std::size_t size_comma = row.rfind(',');
    const std::size_t hash_comma = row.substr(0, size_comma).rfind(',');
    if (hash_comma == std::string_view::npos) continue;
    std::string path(row.substr(0, hash_comma));
    if (path.starts_with('"')) path = replace_all(path.substr(1, path.size() - 2), "\"\"", "\"");
    path = contains_any(path, {"./", "//"}) ? fs::path(site + path).lexically_normal().native() : site + path;
    record.paths.push_back({.path = std::move(path),
                            .sha256 = hex_of_record_hash(row.substr(hash_comma + 1, size_comma - hash_comma - 1)),
                            .size = to_number(row.substr(size_comma + 1)).value_or(0)});
  }
  return record;
}

Record read_conda_record(const fs::path& file) {
  // The records of a scientific stack are 15 MB of JSON, which nlohmann would take a fifth of a second over.
  try {
    simdjson::dom::parser parser;
    return parse_conda_record(parser.load(file.native()));
  } catch (const simdjson::simdjson_error& error) {
    throw Error("the conda record {} is damaged: {}", file, error.what()).hint("install that package again");
  }
}

std::vector<fs::path> conda_record_files(const fs::path& prefix) {
  auto files = list_folder(prefix / "conda-meta");
  std::erase_if(files, [](const fs::path& file) { return file.extension() != ".json"; });
  return files;
}

}  // namespace envship::installed
