#include "describe/lock.hpp"
#include "base/file.hpp"
#include "base/hash.hpp"
#include "base/secrets.hpp"
#include "describe/git_address.hpp"
#include "environment/environment.hpp"
#include "net/url.hpp"

namespace envship::describe {
namespace {

LockedPackage parse_entry(const Json& entry) {
  using enum LockedPackage::From;
  LockedPackage package{.name = entry.at("name"), .version = entry.value("version", ""), .entry = entry};
  if (entry.contains("archive")) package.from = archive;
  if (entry.contains("vcs")) package.from = repository;
  if (entry.contains("directory")) {
    package.from = folder;
    package.folder = entry["directory"].value("path", "");
  }
  return package;
}

Json repository_entry(const GitAddress& git) {
  Json entry{{"type", "git"}, {"url", git.url}, {"commit-id", git.commit.empty() ? git.revision : git.commit}};
  if (!git.revision.empty()) entry["requested-revision"] = git.revision;
  if (!git.subdirectory.empty()) entry["subdirectory"] = git.subdirectory;
  return entry;
}

}  // namespace

LockedPackages parse_entries(const Json& entries) {
  return entries | std::views::transform(parse_entry) | std::ranges::to<LockedPackages>();
}

Json entries_of(const LockedPackages& packages) {
  return packages | std::views::transform(&LockedPackage::entry) | std::ranges::to<Json::array_t>();
}

std::vector<Json> places_of(const Json& entry) {
  std::vector<Json> places = entry.value("wheels", Json::array());
  for (const auto* key : {"sdist", "archive", "directory", "vcs"}) {
    if (entry.contains(key)) places.push_back(entry[key]);
  }
  return places;
}

bool LockedPackage::is_built() const {
  return std::ranges::none_of(places_of(entry), [](const Json& place) {
    return cut(place.value("url", place.value("path", "")), "?").first.ends_with(".whl");
  });
}

std::string LockedPackage::source() const {
  const auto places = places_of(entry);
  const std::string url = places.empty() ? "" : without_credentials(places.front().value("url", ""));
  if (url.empty() || url.starts_with("file:")) return "local";
  if (from == From::repository) return url;
  // The public index keeps each file under its hash, as ab/cd/ and sixty more digits. Its mirrors do too, and no other.
  const fs::path digits = fs::path(url).parent_path();
  const bool is_public = is_sha256_hex(digits.parent_path().parent_path().filename().native() +
                                       digits.parent_path().filename().native() + digits.filename().native());
  return is_public ? "" : std::format("{}://{}", net::Url(url).scheme, net::Url(url).authority);
}

LockedPackage locked_at(const std::string& name, const std::string& version, std::string location,
                        const std::string& sha256, const fs::path& folder) {
  Json entry{{"name", normal_name(name)}};
  const bool is_direct = location.starts_with("direct+");
  if (is_direct) location = cut(location, "+").second;
  Json place{{"url", location}, {"hashes", sha256.empty() ? Json::object() : Json{{"sha256", sha256}}}};
  if (location.starts_with("git+")) {
    entry["vcs"] = repository_entry(parse_git_address(location));
  } else if (location.starts_with("file:") || !location.contains("://")) {
    place.erase("url");
    place["path"] =
        full_path(folder / (location.starts_with("file:") ? net::path_in_url(location) : fs::path(location)));
    if (location.ends_with(".whl") && !is_direct) {
      entry["wheels"] = Json::array({place});
    } else {
      entry[is_folder(place["path"]) ? "directory" : "archive"] = place;
    }
  } else if (cut(location, "#").first.ends_with(".whl") && !is_direct) {
    entry["wheels"] = Json::array({place});
  } else {
    entry[is_direct ? "archive" : "sdist"] = place;
  }
  if (!version.empty() && !entry.contains("directory")) entry["version"] = version;
  return parse_entry(entry);
}

}  // namespace envship::describe
