#pragma once

#include <map>
#include <optional>

#include "base/json.hpp"
#include "base/text.hpp"
#include "bundle/layer.hpp"

namespace envship::bundle {

/// What a package is called and what it asks for. The same in the model of an environment and in a manifest.
struct PackageInfo {
  std::string name;
  std::string version;
  std::string origin;  ///< "conda", "wheel", "model", or "files" for what no package manager knows.
  std::string license;
  Strings depends;                              ///< As the package wrote them, with versions and markers.
  std::map<std::string, std::string> provides;  ///< Python distributions, with their versions.
  /// The server or channel that it came from, or "local". Empty for a public one, and where nothing tells.
  std::string source;

  /// A name alone is not enough: conda's tzdata and the wheel of that name are both common.
  [[nodiscard]] std::string id() const { return origin + ":" + name; }
};

struct PackedPackage {
  PackageInfo info;
  std::uint64_t size = 0;  ///< Unpacked.
  std::uint64_t files = 0;
  std::size_t layer = 0;
  std::uint64_t first_file = 0;  ///< Its files are a run of the layer's entries, with blocks of their own.
};

struct Manifest {
  Version python;
  std::string executable;  ///< The interpreter, relative to the prefix.
  std::string arch;
  Version glibc;                                 ///< The newest that any binary needs.
  std::map<std::string, std::string> variables;  ///< Values hold the placeholder.
  std::vector<PackedPackage> packages;
  std::vector<LayerRef> layers;
  std::vector<LayerRef> job;  ///< The job's own code, if any: one layer, extracted beside the environment.

  [[nodiscard]] std::vector<LayerRef> all_layers() const;
  [[nodiscard]] std::uint64_t packed_size() const;
  /// The SHA-256 of everything else in the manifest.
  [[nodiscard]] std::string id() const;
};

/// A manifest, and where its layers are on this machine.
struct LocalBundle {
  Manifest manifest;
  std::vector<LayerPlace> places;  ///< One for each of manifest.all_layers().
};

/// Format 2 adds a package's `source`. A manifest with none is written as format 1, and so keeps its id.
inline constexpr int manifest_format = 2;
inline constexpr std::uint64_t largest_manifest = 16 << 20;

/// The list of packages is most of a manifest, and starting Python does not need it.
enum class Detail : std::uint8_t { whole, to_run };

[[nodiscard]] std::string serialize(const Manifest& manifest);
/// `origin` names the manifest in errors.
[[nodiscard]] Manifest parse_manifest(std::string_view text, std::string_view origin, Detail detail = Detail::whole);

[[nodiscard]] Manifest read_manifest(const fs::path& file, Detail detail = Detail::whole);

void to_json(Json& json, const LayerRef& layer);
void from_json(const Json& json, LayerRef& layer);
void to_json(Json& json, const PackageInfo& info);
void from_json(const Json& json, PackageInfo& info);
void to_json(Json& json, const PackedPackage& package);
void from_json(const Json& json, PackedPackage& package);

}  // namespace envship::bundle
