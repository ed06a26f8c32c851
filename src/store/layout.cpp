#include "store/layout.hpp"

#include "base/hash.hpp"
#include "cache/cache.hpp"

namespace envship::store {
namespace {

std::string hex_digits(std::size_t count) { return join(Strings(count, "[0-9a-f]"), ""); }

}  // namespace

std::string layer_name(const bundle::LayerRef& layer) { return "layers/" + layer.file_name(); }

std::string manifest_name(const std::string& id) { return "envs/" + id + ".json"; }

std::string file_name(const fs::path& file) {
  const Fd content(file);
  const std::string hash = sha256_hex(content);
  // A private copy is of no use to another user, or once the file is shared.
  return std::format("files/{:.32}/{}", is_closed_to_others(content) ? sha256_hex(hash + net::hadoop_user()) : hash,
                     file.filename());
}

bool is_release_uri(const std::string& uri) {
  return matches_glob(uri, std::format("*/releases/{}-{}.json", hex_digits(64), hex_digits(16)));
}

std::pair<std::string, std::string> split_published_uri(const std::string& uri) {
  const std::size_t at = uri.rfind(is_release_uri(uri) ? "/releases/" : "/envs/");
  const std::string id =
      at == std::string::npos ? "" : cut(cut(cut(uri.substr(at + 1), "/").second, ".json").first, "-").first;
  if (!is_sha256_hex(id))
    throw Error("{} is not a published environment", uri).hint("`envship publish` prints one: STORE/envs/ID.json");
  return {uri.substr(0, at), id};
}

std::vector<Object> list_own(Store& store, const std::string& folder) {
  static const std::map<std::string, std::pair<std::size_t, std::string>> hash_then{
      {"layers", {64, ".layer"}}, {"pins", {64, "-?*"}},
      {"envs", {64, ".json"}},    {"leases", {64, "-*-[0-9]*"}},
      {"files", {32, "/?*"}},     {"tmp", {32, ""}},
      {"collecting", {32, ""}},   {"releases", {64, "-" + hex_digits(16) + ".json"}}};
  const auto& [digits, rest] = hash_then.at(folder);
  const std::string pattern = std::format("{}/{}{}", folder, hex_digits(digits), rest);
  std::vector<Object> objects = store.list(folder);
  std::erase_if(objects, [&](const Object& object) { return !matches_glob(object.name, pattern); });
  return objects;
}

void put_text(Store& store, const std::string& name, std::string_view text) {
  const Fd file = Fd::create(cache::scratch().fresh());
  fchmod(file.get(), 0644);
  file.write(text);
  store.put(name, file);
}

std::optional<std::string> get_text(Store& store, const std::string& name) {
  const fs::path file = cache::scratch().fresh();
  if (!store.get(name, file)) return std::nullopt;
  const Fd text(file);
  return text.read(0, std::min(text.size(), bundle::largest_manifest + 1));
}

std::string pin_object(const std::string& id, const std::string& name) { return std::format("pins/{}-{}", id, name); }

std::string pin_name_in(const Object& pin) { return cut(pin.name, "-").second; }

std::string id_in(const Object& object) { return fs::path(object.name).filename().native().substr(0, 64); }

Time now() { return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()); }

}  // namespace envship::store
