#include "environment/overlaps.hpp"

#include <future>
#include <set>
#include <unordered_map>

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/report.hpp"
#include "cache/cache.hpp"

namespace envship {
namespace {

/// The paths that one package yields to another, both by their places in the environment.
struct Loss {
  std::size_t loser = 0;
  std::size_t winner = 0;
  std::set<std::string> paths;
};
ENVSHIP_JSON(Loss, loser, winner, paths)

constexpr std::size_t digits_for_path = 12;

bool is_shipped(const File& file) { return file.kind != Kind::folder && !file.path.contains("__pycache__/"); }

/// A short hash for each path. These are remembered, so that a change to one package reads no other.
std::string hashed_paths(const Package& package) {
  if (!package.files) return "";
  return cache::memo(key_of("paths", package.fingerprint), [&] {
    std::string hashes;
    for (const File& file : package.files() | std::views::filter(is_shipped))
      hashes += to_hex(fast_hash(file.path)).substr(0, digits_for_path);
    return hashes;
  });
}

std::set<std::size_t> suspects_among(const std::vector<Package>& packages) {
  const Strings hashes = parallel_map(packages, hashed_paths);
  std::unordered_map<std::string_view, std::size_t> holders;
  std::set<std::size_t> suspects;
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    for (std::size_t at = 0; at < hashes[i].size(); at += digits_for_path) {
      const auto [holder, is_first] = holders.emplace(std::string_view(hashes[i]).substr(at, digits_for_path), i);
      if (!is_first) suspects.insert({holder->second, i});
    }
  }
  return suspects;
}

std::vector<Loss> find_losses(const std::vector<Package>& packages) {
  auto strongest_first = suspects_among(packages) | std::ranges::to<std::vector>();
  std::ranges::sort(strongest_first, std::greater(), [&](std::size_t i) {
    return std::tuple(packages[i].info.origin == "wheel", packages[i].info.origin == "conda", i);
  });
  std::map<std::string_view, std::pair<std::size_t, const File*>> winners;
  std::map<std::pair<std::size_t, std::size_t>, std::set<std::string>> lost;
  for (const std::size_t i : strongest_first) {
    for (const File& file : packages[i].files() | std::views::filter(is_shipped)) {
      const auto [winner, kept] = winners.emplace(file.path, std::pair(i, &file)).first->second;
      // A namespace's __init__.py is often in each of its packages, and then it matters not whose is taken.
      if (winner != i && (kept->kind != file.kind || kept->size != file.size || kept->content() != file.content()))
        lost[{i, winner}].insert(file.path);
    }
  }
  std::vector<Loss> losses;
  for (const auto& [pair, paths] : lost) losses.push_back({pair.first, pair.second, paths});
  return losses;
}

void take_away(Package& package, const std::set<std::string>& paths) {
  const auto remaining = std::async(std::launch::deferred, [all = package.files, paths] {
                           auto files = all() | std::ranges::to<std::vector>();
                           std::erase_if(files, [&](const File& file) { return paths.contains(file.path); });
                           return files;
                         }).share();
  package.files = [remaining] { return std::span<const File>(remaining.get()); };
  package.fingerprint = key_of(package.fingerprint, Strings(std::from_range, paths));
}

}  // namespace

void settle_overlaps(Environment& environment) {
  std::vector<Package>& packages = environment.packages;
  const std::vector<Loss> losses =
      cache::memo(key_of("overlaps", environment.fingerprint()), [&] { return find_losses(packages); });
  for (const auto& [loser, winner, paths] : losses) {
    take_away(packages[loser], paths);
    if (packages[loser].info.origin == "files") continue;  // What envship itself gathered, such as certificates.
    report::warn(std::format("{0} and {1} both have {2}{3}; shipping that of {1}", packages[loser].info.name,
                             packages[winner].info.name, *paths.begin(),
                             paths.size() > 1 ? std::format(" and {} more", paths.size() - 1) : ""));
  }
}

}  // namespace envship
