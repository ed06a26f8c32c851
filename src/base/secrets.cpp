#include "base/secrets.hpp"

#include "base/text.hpp"

namespace envship {
namespace {

bool looks_random(std::string_view word) {
  return word.size() >= 32 && !word.contains('.') &&
         std::ranges::count_if(word, [](unsigned char letter) { return std::isdigit(letter) != 0; }) >= 4;
}

/// `address` is what follows "://".
std::string public_part(std::string_view address) {
  const std::size_t at = address.substr(0, address.find('/')).rfind('@');
  if (at != std::string_view::npos && address.substr(0, at) != "git") address.remove_prefix(at + 1);
  std::string result(address);
  if (const std::size_t mark = result.find("/t/"); mark != std::string::npos && !result.starts_with('/')) {
    const std::size_t end = result.find('/', mark + 3);
    // Deeper down, /t/ is as often the folder of the packages that start with that letter.
    if (mark == result.find('/') || looks_random(std::string_view(result).substr(0, end).substr(mark + 3)))
      result.erase(mark, end - mark);
  }
  const std::size_t query = result.find('?');
  if (query != std::string::npos &&
      contains_any(lower(result.substr(query)), {"token", "sig", "key", "secret", "password", "delegation"})) {
    result.resize(query);
  }
  return result;
}

}  // namespace

std::string without_credentials(std::string_view text) {
  std::string result;
  for (std::size_t at = text.find("://"); at != std::string_view::npos; at = text.find("://")) {
    // Azure's abfs and wasb addresses name a container before the @.
    const bool container = ends_with_any(text.substr(0, at), {"abfs", "abfss", "wasb", "wasbs"});
    result.append(text.substr(0, at + 3));
    text.remove_prefix(at + 3);
    const auto address = text.substr(0, text.find_first_of(" \t\r\n\"`<>"));
    result += container ? std::string(address) : public_part(address);
    text.remove_prefix(address.size());
  }
  return result.append(text);
}

bool has_pem_key(std::string_view text) {
  constexpr std::string_view opening = "-----BEGIN ";
  for (std::size_t at = text.find(opening); at != std::string_view::npos; at = text.find(opening, at + 1)) {
    const std::string_view label = text.substr(at + opening.size(), 40);
    if (label.substr(0, label.find('-')).contains("PRIVATE KEY")) return true;
  }
  return false;
}

bool is_secret_setting(std::string_view key) {
  // Spark's own rule for its logs, less the settings that only name a secret or say how to get one.
  return contains_any(lower(key), {"secret", "password", "token", "access.key", "access_key", "account.key"}) &&
         !contains_any(key, {"secretKeyRef", ".secrets.", "pullSecrets", "File", "TOKENIZERS"}) &&
         !ends_with_any(key, {".provider", ".provider.type", ".enabled"});
}

bool is_secret_variable(std::string_view name) {
  return ends_with_any("_" + lower(name), {"password", "_passwd", "_secret", "_token", "_secret_key", "_access_key",
                                           "_account_key", "_api_key"});
}

}  // namespace envship
