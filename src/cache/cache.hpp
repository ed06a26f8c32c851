// The build cache: small JSON memos by key, some of which own an item, a file or folder that was costly to make.
// Everything in it can be made again, so a memo that is missing, torn or outlived by its item is simply a miss.
#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "base/file.hpp"
#include "base/json.hpp"

namespace envship::cache {

[[nodiscard]] const fs::path& root();
/// This process's temporary folder, on the cache's disk. While it exists, pruning spares what the process uses.
[[nodiscard]] const TempFolder& scratch();
[[nodiscard]] fs::path item(std::string_view name);
/// A folder for micromamba's or uv's own cache. Pruning removes it only if this call made it.
[[nodiscard]] fs::path downloads_of(std::string_view tool);

[[nodiscard]] std::optional<Json> recall(const std::string& key);
void remember(const std::string& key, const Json& value, std::string_view item_name = "");
void forget(const std::string& key);
/// The memo for `key`, which `compute` supplies on a miss.
[[nodiscard]] Json memo(const std::string& key, const std::function<Json()>& compute);

/// Moves a finished file or folder from the scratch folder into the cache.
fs::path keep(const fs::path& made, std::string_view name);
/// Who finds damage in a file: the cache at each lookup, or readers that know its digest.
enum class Checked : std::uint8_t { by_cache, by_readers };
/// The file for `key`. On a miss `make` writes it at the path that it is given.
[[nodiscard]] fs::path item_for(const std::string& key, std::string_view name,
                                const std::function<void(const fs::path&)>& make, Checked checked = Checked::by_cache);
/// Waits until no other process holds this key's lock, and takes it.
[[nodiscard]] Fd lock_key(const std::string& key);

/// Removes a damaged file if it is an item, so that it is made again, and says whether it was one.
bool discard(const fs::path& file);

/// Makes a memo outlast pruning by age. For resolutions, since losing one would change versions.
[[nodiscard]] std::string lasting(const std::string& key);

/// From now on this process uses only the items that it has used so far. A job may run for weeks, and would otherwise
/// keep everything from being pruned that anyone uses meanwhile.
void finish_building();

}  // namespace envship::cache
