#include "resolve/wheels.hpp"

#include <future>

#include <set>
#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/report.hpp"
#include "cache/cache.hpp"
#include "environment/user_code.hpp"
#include "installed/privacy.hpp"
#include "installed/records.hpp"
#include "installed/shared_libraries.hpp"
#include "resolve/local_state.hpp"
#include "resolve/system_libraries.hpp"

namespace envship::resolve {
namespace {

using describe::LockedPackage;
using describe::LockedPackages;
using installed::read_metadata;
using installed::read_wheel_record;
using installed::Record;

struct Installed {
  std::string folder;  ///< The cache item, shared by the packages that were installed together.
  std::string dist_info;
  PackageInfo info;
  std::string record_checksum;  ///< RECORD vouches for every file but itself.
  bool is_private = false;      ///< It was made from a file of this machine that others may not read.

  [[nodiscard]] fs::path on_disk() const { return cache::item(folder) / dist_info; }
  [[nodiscard]] Record record() const { return read_wheel_record(on_disk(), dist_info); }
};
ENVSHIP_JSON(Installed, folder, dist_info, info, record_checksum, is_private)

std::string checksum_of_record(const fs::path& dist_info) {
  return key_of(try_read_file(dist_info / "RECORD").value_or(""));
}

std::string key_for(const LockedPackage& package, const Uv& uv) {
  Key key;
  key.add("wheel").add(to_text(package.entry)).add(uv.platform_key());
  for (const fs::path& path : local_paths_of(package)) key.add(contents_state(path, uv.variables()));
  if (package.is_built()) key.add(uv.build_key());
  return key.hex();
}

/// False where another package of the batch has overwritten a file, or an edit in some venv has reached uv's
/// cache through a hard link.
bool matches_record(const fs::path& prefix, const Record& record) {
  const auto sound = parallel_map(record.paths, [&](const Record::Path& file) -> char {
    return static_cast<char>(file.sha256.empty() ||
                             (fs::exists(prefix / file.path) && sha256_hex(Fd(prefix / file.path)) == file.sha256));
  });
  return !std::ranges::contains(sound, 0);
}

/// A build may move a file, so those of a folder are matched by their names.
bool is_made_of_closed_file(const LockedPackage& package, const Installed& wheel) {
  if (package.folder.empty())
    return package.from == LockedPackage::From::archive &&
           std::ranges::any_of(local_paths_of(package), installed::is_closed_to_others);
  std::set<fs::path> closed;
  for (const Found& found : walk_user_code(package.folder)) {
    if (S_ISREG(found.mode) && closes_to_others(found.mode)) closed.insert(fs::path(found.path).filename());
  }
  return !closed.empty() && std::ranges::any_of(wheel.record().paths, [&](const Record::Path& file) {
    return closed.contains(fs::path(file.path).filename());
  });
}

std::vector<Installed> install_batch(const LockedPackages& packages, const Uv& uv, const Interpreter& python,
                                     UvCache uv_cache) {
  const fs::path prefix = cache::scratch().fresh();
  uv.install(packages, prefix, uv_cache);
  const std::string name = "wheels-" + key_of(prefix.native());
  std::map<std::string, Installed> by_name;
  for (const fs::path& path : list_folder(prefix / python.site_packages())) {
    if (path.extension() != ".dist-info") continue;
    const PackageInfo info = read_metadata(path);
    by_name[info.name] = {name, path.lexically_relative(prefix), info, checksum_of_record(path)};
  }
  cache::keep(prefix, name);
  std::vector<Installed> installed;
  for (const LockedPackage& package : packages) {
    if (!by_name.contains(package.name)) throw Error("uv did not install {}", package.name);
    Installed& one = installed.emplace_back(by_name[package.name]);
    one.is_private = is_made_of_closed_file(package, one);
  }
  return installed;
}

/// A wheel is verified when its files are read, which is only when no packed form of it is cached.
Package read_installed(Installed installed, const std::string& arch, const std::function<Installed()>& reinstall) {
  Record record = installed.record();
  if (installed.record_checksum != checksum_of_record(installed.on_disk()) ||
      !matches_record(cache::item(installed.folder), record)) {
    installed = reinstall();
    record = installed.record();
  }
  const fs::path prefix = cache::item(installed.folder);
  std::vector<File> files;
  for (const Record::Path& recorded : record.paths) {
    const fs::path source = prefix / recorded.path;
    if (bundle::is_safe_path(recorded.path) && fs::is_regular_file(source))
      files.push_back(File::copy_of(source, recorded.path));
  }
  const auto comes_from_conda = [&](const std::string& library) {
    return is_known_library(library) &&
           std::ranges::none_of(files, [&](const File& own) { return own.path.ends_with("/" + library); });
  };
  for (File& file : files) installed::let_reach_libraries(file, arch, comes_from_conda);
  if (installed.is_private) files.push_back(installed::owner_mark(installed.dist_info));
  return Package::of({}, std::move(files));
}

}  // namespace

std::vector<Package> install_wheels(const LockedPackages& locked, const Uv& uv, const Interpreter& python) {
  Strings keys;
  for (const LockedPackage& package : locked) keys.push_back(key_for(package, uv));
  auto known = parallel_map(keys, cache::recall);

  // Wheels go together, and so do source distributions, which may need settings. Each folder has its own build folder.
  std::vector<std::vector<std::size_t>> batches(2);
  for (std::size_t i = 0; i < locked.size(); ++i) {
    if (!known[i])
      (locked[i].folder.empty() ? batches[locked[i].is_built() ? 1 : 0] : batches.emplace_back()).push_back(i);
  }
  for (const auto& batch : batches) {
    if (batch.empty()) continue;
    LockedPackages packages;
    for (const std::size_t i : batch) packages.push_back(locked[i]);
    const report::Progress progress("Installing " +
                                    (batch.size() == 1 ? packages[0].name : count_of(batch.size(), "package")));
    for (const auto& [i, installed] : std::views::zip(batch, install_batch(packages, uv, python, UvCache::use))) {
      cache::remember(keys[i], known[i].emplace(installed), installed.folder);
    }
  }

  std::vector<Package> packages;
  const auto installer = std::make_shared<const Uv>(uv);
  for (std::size_t i = 0; i < locked.size(); ++i) {
    Installed installed = known[i].value_or(Json());
    installed.info.source = locked[i].source();
    const auto reinstall = [installer, python, package = locked[i], key = keys[i]] {
      const Installed again = install_batch({package}, *installer, python, UvCache::bypass).front();
      cache::remember(key, again, again.folder);
      return again;
    };
    const auto files =
        std::async(std::launch::deferred, read_installed, installed, uv.target().arch, reinstall).share();
    packages.push_back(
        {.info = installed.info, .fingerprint = keys[i], .files = [files] { return files.get().files(); }});
  }
  return packages;
}

}  // namespace envship::resolve
