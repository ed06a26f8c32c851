#include "resolve/pylock.hpp"

#include "base/file.hpp"
#include "base/secrets.hpp"
#include "cache/cache.hpp"
#include "document/documents.hpp"
#include "environment/environment.hpp"

namespace envship::resolve {
namespace {

/// Calls `visit` for each table that says where a package comes from.
void for_each_place(Json& packages, const auto& visit) {
  for (Json& package : packages) {
    for (const auto* key : {"sdist", "archive", "directory", "vcs"}) {
      if (package.contains(key)) visit(package[key]);
    }
    if (package.contains("wheels")) std::ranges::for_each(package["wheels"], visit);
  }
}

std::string authority_of(std::string_view url) { return cut(cut(url, "://").second, "/").first; }

}  // namespace

Json new_pylock(Json packages, const Version& python) {
  Json lock{{"lock-version", "1.0"}, {"created-by", "envship"}, {"packages", std::move(packages)}};
  if (!python.empty()) lock["requires-python"] = std::format("=={}.*", python.series().str());
  return lock;
}

Json portable_packages(const Json& lock, const fs::path& folder) {
  Json packages = lock.value("packages", Json::array());
  for (Json& package : packages) {
    for (const auto* key : {"index", "dependencies", "tool", "attestation-identities"}) package.erase(key);
    package["name"] = normal_name(package.at("name").get<std::string>());
  }
  for_each_place(packages, [&](Json& place) {
    for (const auto* key : {"editable", "upload-time"}) place.erase(key);
    if (place.contains("path")) {
      const fs::path path = full_path(folder / place.value("path", ""));
      place["path"] = is_inside(path, cache::scratch().path()) ? fs::weakly_canonical(path) : path;
    }
    if (place.contains("url")) place["url"] = without_credentials(place.value("url", ""));
  });
  return packages;
}

Json relative_to(Json packages, const fs::path& folder) {
  for_each_place(packages, [&](Json& place) {
    if (place.contains("path")) place["path"] = fs::path(place.value("path", "")).lexically_relative(folder);
  });
  return packages;
}

Json versions_only(const Json& packages) {
  Json result = Json::array();
  for (const Json& package : packages) {
    if (package.contains("vcs")) {
      result.push_back(package);
    } else if (package.contains("version")) {
      result.push_back({{"name", package["name"]}, {"version", package["version"]}});
    }
  }
  return result;
}

void obey_hashes(Json& packages, const std::map<std::string, std::set<std::string>>& allowed, bool required) {
  for (Json& package : packages) {
    const std::string name = package.at("name");
    const auto hashes = allowed.find(name);
    if (hashes == allowed.end()) {
      if (required)
        throw Error("hashes are required, and {} has none", name).hint("pin it with its --hash, as pip-compile does");
      continue;
    }
    const auto is_refused = [&](Json& file) {
      const std::string known = file.value(Json::json_pointer("/hashes/sha256"), "");
      if (hashes->second.contains("sha256:" + known)) return false;
      // A hash that cannot be compared here is left for the installer to verify.
      const auto [algorithm, value] = cut(*hashes->second.begin(), ":");
      if (!known.empty() && algorithm == "sha256") return true;
      file["hashes"] = {{algorithm, value}};
      return false;
    };
    if (package.contains("wheels")) std::erase_if(package["wheels"].get_ref<Json::array_t&>(), is_refused);
    if (at_path(package, "/wheels").empty()) package.erase("wheels");
    for (const auto* key : {"sdist", "archive"}) {
      if (package.contains(key) && is_refused(package[key])) package.erase(key);
    }
    const auto has = [&](const char* key) { return package.contains(key); };
    if (std::ranges::none_of(std::array{"wheels", "sdist", "archive", "directory", "vcs"}, has)) {
      throw Error("no file of {} {} has one of the hashes that are listed for it", name, package.value("version", ""))
          .hint("the index may serve other files than were locked; if you trust it, generate the hashes again");
    }
  }
}

void restore_credentials(Json& packages, const Strings& secrets) {
  for_each_place(packages, [&](Json& place) {
    if (!place.contains("url")) return;
    const std::string url = place["url"];
    for (const std::string& secret : secrets) {
      const std::string plain = without_credentials(secret);
      if (plain == secret || authority_of(plain) != authority_of(url)) continue;
      if (!cut(secret, "://").first.ends_with(cut(url, "://").first)) continue;
      place["url"] = plain == url ? secret : replace_all(url, "://" + authority_of(url), "://" + authority_of(secret));
    }
  });
}

}  // namespace envship::resolve
