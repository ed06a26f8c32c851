#include "resolve/git_logins.hpp"

#include "describe/git_address.hpp"
#include "net/url.hpp"

namespace envship::resolve {

std::string move_git_logins(std::string text, Variables& to) {
  for (const std::string& word : split(text)) {
    const std::size_t start = word.find("git+http");
    if (start == std::string::npos) continue;
    const std::string address = describe::parse_git_address(word.substr(start)).url;
    const net::Url url(address);
    if (url.credentials.empty()) continue;
    const std::string login = url.credentials + (url.credentials.contains(':') ? "" : ":");
    const std::string setting = std::format("'http.{}.extraHeader=Authorization: Basic {}'",
                                            replace_all(url.str(), "'", "%27"), net::to_base64(login));
    auto& settings = to.try_emplace("GIT_CONFIG_PARAMETERS", variable("GIT_CONFIG_PARAMETERS")).first->second;
    if (!settings.value_or("").contains(setting)) settings = settings ? *settings + " " + setting : setting;
    text = replace_all(text, address, url.str());
  }
  return text;
}

}  // namespace envship::resolve
