#include "describe/git_address.hpp"

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "net/url.hpp"

namespace envship::describe {

bool GitAddress::is_same_place(const GitAddress& other) const {
  const auto plain = [](const std::string& address) {
    const std::string text(trim(lower(without_credentials(address)), "/"));
    return text.ends_with(".git") ? text.substr(0, text.size() - 4) : text;
  };
  return plain(url) == plain(other.url) && trim(subdirectory, "/") == trim(other.subdirectory, "/");
}

GitAddress parse_git_address(std::string_view text) {
  if (text.starts_with("git+")) text.remove_prefix(4);
  const auto [location, fragment] = cut(text, "#");
  const auto [url, query] = cut(location, "?");
  GitAddress address{.url = url};
  // An "@" before the path belongs to a login.
  const std::size_t path = url.find('/', url.find("://") + 3);
  if (const std::size_t at = url.find('@', path); at != std::string::npos) {
    address.revision = url.substr(at + 1);
    address.url.resize(at);
  }
  for (const std::string& setting : split(query + "&" + fragment, "&")) {
    const auto [name, value] = cut(setting, "=");
    if (one_of(name, {"rev", "tag", "branch"})) address.revision = net::unescape(value);
    if (name == "subdirectory") address.subdirectory = net::unescape(value);
    if (!setting.contains('=')) address.commit = setting;
  }
  return address;
}

}  // namespace envship::describe
