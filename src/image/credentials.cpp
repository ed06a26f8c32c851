#include "base/process.hpp"
#include "environment/documents.hpp"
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

std::string from_settings(const Json& settings, const std::string& registry) {
  const std::string server = registry == "docker.io" ? "https://index.docker.io/v1/" : registry;
  const std::string helper =
      settings.value("credHelpers", Json::object()).value(registry, settings.value("credsStore", ""));
  if (std::string found = from_helper(helper, server); !found.empty()) return found;
  for (const auto& [key, entry] : at_path(settings, "/auths").items()) {
    if (key != server && key != registry && net::Url(key).authority != registry) continue;
    if (entry.contains("identitytoken")) return "<token>:" + entry.value("identitytoken", "");
    return entry.contains("auth") ? net::from_base64(entry.value("auth", ""))
                                  : entry.value("username", "") + ":" + entry.value("password", "");
  }
  return "";
}

}  // namespace

std::string registry_credentials(const std::string& registry) {
  const std::string home = variable("HOME").value_or("");
  for (const fs::path file :
       {variable("REGISTRY_AUTH_FILE").value_or(""),
        variable("DOCKER_CONFIG").value_or(home + "/.docker") + "/config.json",
        variable("XDG_RUNTIME_DIR").value_or("") + "/containers/auth.json", home + "/.config/containers/auth.json"}) {
    if (!fs::is_regular_file(file)) continue;
    if (std::string found = from_settings(read_json(file), registry); found.size() > 1) return found;
  }
  return "";
}

}  // namespace envship::image
