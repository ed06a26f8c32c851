#include "resolve/local_state.hpp"

#include <mutex>
#include <set>

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/process.hpp"
#include "cache/cache.hpp"
#include "describe/source_tree.hpp"
#include "environment/user_code.hpp"
#include "net/url.hpp"

namespace envship::resolve {
namespace {

using describe::SourceTree;

/// What tools, builds and local jobs leave in a checkout. With these in its state, no tree would ever stay the same.
bool is_left_by_tool(const fs::path& folder, std::string_view path, std::string_view name) {
  if (one_of(path, {"build", "spark-warehouse", "metastore_db", "derby.log"}) || name.ends_with(".egg-info"))
    return true;
  if (name.starts_with('.')) {
    const bool is_known = one_of(name, {".git", ".hg", ".svn", ".tox", ".nox", ".eggs", ".pixi", ".idea", ".vscode",
                                        ".coverage", ".pdm-build", ".ipynb_checkpoints"});
    if (is_known || name.ends_with("cache") || name.starts_with(TempFolder::prefix)) return true;
  }
  const fs::path whole = folder / path;
  return !name.ends_with(".py") && is_folder(whole) && (holds_installed_files(whole) || whole == cache::root());
}

/// Adds the files under `path` by their full paths, and then those under the folders that its links lead to.
void add_files(const fs::path& path, std::vector<Found>& files, std::set<fs::path>& walked) {
  if (!is_folder(path)) return files.push_back({.path = path, .stamp = stamp_of(path)});
  const fs::path folder = fs::canonical(path);
  if (std::ranges::any_of(walked, [&](const fs::path& done) { return is_inside(folder, done); })) return;
  walked.insert(folder);
  for (Found& found : walk(folder, std::bind_front(is_left_by_tool, folder))) {
    found.path.insert(0, folder.native() + "/");
    files.push_back(found);
    if (S_ISLNK(found.mode) && is_folder(found.path)) add_files(found.path, files, walked);
  }
}

/// By content, since a build may write the same _version.py into the tree each time. Large files go by their stamps.
std::string state_of_file(const Found& found) {
  constexpr std::uint64_t largest_read = 1 << 20;
  std::error_code absent;
  const bool is_small = fs::is_regular_file(found.path, absent) && fs::file_size(found.path, absent) <= largest_read;
  const Fd file = is_small ? Fd::try_open(found.path) : Fd();
  return key_of(found.path, found.mode, S_ISLNK(found.mode) ? fs::read_symlink(found.path, absent).native() : "",
                file ? fast_hash(file) : std::to_string(found.stamp));
}

bool asks_git(const SourceTree& tree) {
  return contains_any(lower(tree.build_files()),
                      {"_scm", "-scm", "\"scm\"", "-vcs", "versioneer", "versioningit", "dynamic-versioning", "pbr",
                       "dunamai", "git-versioning", "\"git\"", "'git'", "git describe", "git rev-"});
}

/// The commit, its tags, whether the tree is clean, and which files are tracked. A version plug-in reads them all.
Strings git_state(const fs::path& folder) {
  if (!find_program("git")) return {};
  const Strings questions{"describe --tags --long --always --dirty", "show-ref --tags", "ls-files"};
  return parallel_map(questions, [&](const std::string& question) {
    return run({.arguments = split("git --no-optional-locks " + question), .folder = folder}).out;
  });
}

std::string tree_state(const fs::path& folder, const Environ& variables) {
  const SourceTree tree(folder);
  std::vector<Found> files;
  std::set<fs::path> walked;
  add_files(folder, files, walked);
  Key key;
  for (const std::string& word : tree.quoted()) {
    if (const auto value = variables.get(word)) key.add(word).add(*value);
    if (word.starts_with("../") && !is_inside(folder, full_path(folder / word)))
      add_files(full_path(folder / word), files, walked);
  }
  const std::string contents = cache::memo(key_of("source tree", fingerprint(files)),
                                           [&] { return key_of(parallel_map(files, state_of_file)); });
  // A backend that lies in the tree may ask git without the build files saying so.
  const bool has_own_backend = !tree.states_version() && tree.build_files().contains("backend-path");
  if (asks_git(tree) || has_own_backend) key.add(git_state(folder));
  return key.add(contents).add(build_variables_state(variables)).hex();
}

}  // namespace

std::vector<fs::path> local_paths_of(const describe::LockedPackage& package) {
  std::vector<fs::path> paths;
  for (const Json& place : describe::places_of(package.entry)) {
    if (place.contains("commit-id")) continue;
    if (place.contains("path")) paths.emplace_back(place.value("path", ""));
    if (place.value("url", "").starts_with("file:")) paths.push_back(net::path_in_url(place.value("url", "")));
  }
  return paths;
}

std::string contents_state(const fs::path& path, const Environ& variables) {
  if (!is_folder(path)) return std::to_string(stamp_of(path));
  // Resolving and installing both ask, and must get one answer although the first has run a build.
  static std::mutex mutex;
  static std::map<fs::path, std::string> known;
  const std::scoped_lock lock(mutex);
  if (!known.contains(path)) known[path] = tree_state(path, variables);
  return known[path];
}

bool metadata_is_computed(const fs::path& path, Asked asked) {
  if (!is_folder(path)) return false;
  const SourceTree tree(path);
  return !tree.states_dependencies() || (asked == Asked::dependencies_and_version && !tree.states_version());
}

std::string metadata_state(const fs::path& path, Asked asked, const Environ& variables) {
  if (path.extension() == ".toml") return key_of(try_read_file(path).value_or(""));
  if (!is_folder(path) || metadata_is_computed(path, asked)) return contents_state(path, variables);
  return metadata_state(path / "pyproject.toml", asked, variables);
}

std::string build_variables_state(const Environ& variables) {
  Strings set;
  for (const auto& [name, value] : variables.all()) {
    if (one_of(name, {"CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "RUSTFLAGS"}) ||
        starts_with_any(name, {"SETUPTOOLS_SCM_", "PBR_", "PDM_BUILD_", "POETRY_DYNAMIC_", "HATCH_BUILD_", "CMAKE_",
                               "SKBUILD_", "MATURIN_", "MYSQLCLIENT_"}))
      set.push_back(name + "=" + value);
  }
  return set.empty() ? "" : key_of(set);
}

}  // namespace envship::resolve
