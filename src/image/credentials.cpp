#include "base/process.hpp"
#include "document/documents.hpp"
#include "image/repository.hpp"
#include "net/url.hpp"

namespace envship::image {
namespace {

std::string from_helper(const std::string& helper, const std::string& server) {
  if (helper.empty() || !find_program("docker-credential-" + helper)) return "";
  const Json answer =
      Json::parse(run({.arguments = {"docker-credential-" + helper, "get"}, .input = server}).out, nullptr, false);
  return answer.is_object() ? answer.value("Username", "") + ":" + answer.value("Secret", "") : "";
}

std::string from_entry(const Json& entry) {
  if (entry.contains("identitytoken")) return "<token>:" + entry.value("identitytoken", "");
  return entry.contains("auth") ? net::from_base64(entry.value("auth", ""))
                                : entry.value("username", "") + ":" + entry.value("password", "");
}

std::string from_settings(const Json& settings, const Reference& image) {
  const std::string& registry = image.place;
  const std::string server = registry == "docker.io" ? "https://index.docker.io/v1/" : registry;
  const Json helpers = settings.value("credHelpers", Json::object());
  const std::string helper = helpers.value(server, helpers.value(registry, settings.value("credsStore", "")));
  if (std::string found = from_helper(helper, server); !found.empty()) return found;
  const Json& logins = at_path(settings, "/auths");
  // podman can log in to part of a registry. The longest match wins.
  for (fs::path part = registry + "/" + image.name; !part.empty(); part = part.parent_path()) {
    if (logins.contains(part.native())) return from_entry(logins[part.native()]);
  }
  for (const auto& [key, entry] : logins.items()) {
    if (key == server || net::Url(key).authority == registry) return from_entry(entry);
  }
  return "";
}

}  // namespace

std::string registry_credentials(const Reference& image) {
  const std::string home = variable("HOME").value_or("");
  for (const fs::path file :
       {variable("REGISTRY_AUTH_FILE").value_or(""),
        variable("DOCKER_CONFIG").value_or(home + "/.docker") + "/config.json",
        variable("XDG_RUNTIME_DIR").value_or("") + "/containers/auth.json", home + "/.config/containers/auth.json"}) {
    if (!fs::is_regular_file(file)) continue;
    if (std::string found = from_settings(read_json(file), image); found.size() > 1) return found;
  }
  return "";
}

}  // namespace envship::image
