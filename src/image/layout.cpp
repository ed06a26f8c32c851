// An OCI image layout in a folder. A docker-archive is the same in a tar file, with Docker's own index beside it.
#include <sys/file.h>

#include "base/hash.hpp"
#include "base/walk.hpp"
#include "cache/cache.hpp"
#include "document/documents.hpp"
#include "image/repository.hpp"
#include "output/destination.hpp"
#include "output/writers.hpp"

namespace envship::image {
namespace {

const Json::json_pointer tag_annotation("/annotations/org.opencontainers.image.ref.name");

std::string blob_name(const std::string& digest) { return "blobs/sha256/" + hex_of(digest); }

/// A tar's first bytes are its first name. An empty file is one that mktemp has made for the purpose.
bool is_image_archive(const fs::path& path) {
  const Fd file(path);
  const std::string first(
      trim(cut(file.read(0, std::min<std::uint64_t>(file.size(), 100)), std::string_view("\0", 1)).first, "./"));
  return file.size() == 0 || starts_with_any(first, {"blobs", "index.json", "manifest.json", "oci-layout"}) ||
         is_sha256_hex(first.substr(0, 64));
}

class Layout : public Repository {
 public:
  Layout(Reference reference, bool for_push)
      : reference_(std::move(reference)),
        root_(reference_.kind == Reference::Kind::archive ? cache::scratch().fresh() : full_path(reference_.place)) {
    if (!for_push) return;
    make_folders(root_ / "blobs/sha256");
    staging_.emplace(reference_.kind == Reference::Kind::archive ? full_path(reference_.place).parent_path() : root_);
  }

  std::optional<std::string> manifest(const std::string& reference) override {
    if (reference.starts_with("sha256:")) return try_read_file(root_ / blob_name(reference));
    const Json manifests = read_index().at("manifests");
    for (const Json& entry : manifests) {
      const bool only_one = manifests.size() == 1 && reference == "latest";
      if (only_one || entry.value(tag_annotation, "") == reference) return manifest(entry.at("digest"));
    }
    return std::nullopt;
  }

  fs::path fetch(const Blob& blob) override {
    const fs::path file = root_ / blob_name(blob.digest);
    if (sha256_hex(Fd(file)) != hex_of(blob.digest))
      throw Error("{} is damaged", file).hint("get the base image again");
    return file;
  }

  bool has(const Blob& blob) override { return fs::exists(root_ / blob_name(blob.digest)); }

  void put(const Blob& blob, const fs::path& file) override {
    place(blob_name(blob.digest), [&](const fs::path& made) { copy_file_to(file, made); });
  }

  void tag(const std::string& manifest) override {
    const Json parsed = Json::parse(manifest);
    const Fd one_at_a_time(root_, O_RDONLY);
    one_at_a_time.lock(LOCK_EX);
    Json index = read_index();
    std::erase_if(index["manifests"].get_ref<Json::array_t&>(),
                  [&](const Json& entry) { return entry.value(tag_annotation, "") == reference_.tag; });
    Json entry{{"mediaType", parsed.at("mediaType")}, {"digest", digest_of(manifest)}, {"size", manifest.size()}};
    entry[tag_annotation] = reference_.tag;
    // containerd reads this index, and not Docker's.
    if (!reference_.name.empty())
      entry["annotations"]["io.containerd.image.name"] = Reference(reference_.name + ":" + reference_.tag).str();
    index["manifests"].push_back(entry);
    place_text(blob_name(digest_of(manifest)), manifest);
    place_text("oci-layout", R"({"imageLayoutVersion":"1.0.0"})");
    place_text("index.json", to_text(index));
    if (reference_.kind == Reference::Kind::archive) write_archive(parsed);
  }

 private:
  [[nodiscard]] Json read_index() const {
    return fs::exists(root_ / "index.json") ? read_json(root_ / "index.json")
                                            : Json{{"schemaVersion", 2}, {"manifests", Json::array()}};
  }

  void place(const std::string& name, const std::function<void(const fs::path&)>& make) {
    if (reference_.kind == Reference::Kind::archive) return make(root_ / name);
    const fs::path made = staging_.value().fresh();
    make(made);
    output::put_in_place(made, root_ / name);
  }

  void place_text(const std::string& name, std::string_view text) {
    place(name, [&](const fs::path& made) { write_file(made, text); });
  }

  void write_archive(const Json& manifest) {
    Json entry{{"Config", blob_name(manifest["config"]["digest"])}, {"RepoTags", Json::array()}};
    if (!reference_.name.empty()) entry["RepoTags"].push_back(reference_.name + ":" + reference_.tag);
    for (const Json& layer : manifest["layers"]) entry["Layers"].push_back(blob_name(layer["digest"]));
    place_text("manifest.json", to_text(Json::array({entry})));
    std::vector<Item> items;
    for (const Found& found : walk(root_))
      items.push_back({.entry = {.path = found.path, .size = found.size}, .source = root_ / found.path});
    const fs::path made = staging_.value().fresh();
    output::write_tar(items, "", "", {}, Fd::create(made));
    if (fs::is_directory(reference_.place))
      throw Error("{} is a folder", reference_.place).hint("name a file, or use oci:DIR:TAG");
    output::require_replaceable(full_path(reference_.place));
    if (fs::exists(reference_.place) && !is_image_archive(reference_.place))
      throw Error("{} is not an image's archive, and the image would replace it", reference_.place)
          .hint("choose another name, or remove it yourself");
    output::put_in_place(made, reference_.place);
  }

  Reference reference_;
  fs::path root_;
  std::optional<TempFolder> staging_;
};

}  // namespace

std::unique_ptr<Repository> open_layout(const Reference& reference, bool for_push) {
  return std::make_unique<Layout>(reference, for_push);
}

}  // namespace envship::image
