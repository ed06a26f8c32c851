#include "base/secrets.hpp"

#include "base/text.hpp"

namespace envship {
namespace {

bool is_letter(unsigned char letter) { return std::isalpha(letter) != 0; }
bool is_digit(unsigned char letter) { return std::isdigit(letter) != 0; }
bool is_upper(unsigned char letter) { return std::isupper(letter) != 0; }
bool is_lower(unsigned char letter) { return std::islower(letter) != 0; }

bool is_letter_or_digit(unsigned char letter) { return std::isalnum(letter) != 0; }

/// Whether it has a long run of letters and digits, as no word or date does.
bool looks_random(std::string_view value) {
  if (value.size() < 16 || value.find_first_of(". ,") != std::string_view::npos || value.starts_with('/')) return false;
  auto runs = value | std::views::chunk_by(
                          [](char one, char next) { return is_letter_or_digit(one) && is_letter_or_digit(next); });
  return std::ranges::any_of(runs, [](const auto& run) {
    return run.size() >= 12 && std::ranges::any_of(run, is_digit) && std::ranges::any_of(run, is_letter);
  });
}

/// "keyStorePassword" and "KEY_STORE.password" have the same three.
Strings words_of(std::string_view name) {
  std::string spaced;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (i > 0 && is_upper(name[i]) && is_lower(name[i - 1])) spaced += ' ';
    spaced += is_letter(name[i]) ? name[i] : ' ';
  }
  return split(lower(spaced));
}

/// Such a setting names a secret, or says how to get one.
bool is_about_a_secret(std::string_view name, const Strings& words) {
  return contains_any(name, {"secretKeyRef", ".secrets.", "pullSecrets", "security.credentials.", ".provider.type."}) ||
         one_of(words.back(), {"file",     "path",    "dir",     "provider", "providers", "type",     "class",
                               "impl",     "enabled", "name",    "id",       "arn",       "url",      "uri",
                               "endpoint", "scope",   "length",  "timeout",  "interval",  "lifetime", "ratio",
                               "wait",     "regex",   "renewer", "names",    "envkeys",   "filenames"});
}

Secrecy secrecy_by_name(std::string_view name) {
  const Strings words = words_of(name);
  if (words.empty() || is_about_a_secret(name, words)) return Secrecy::none;
  Secrecy secrecy = Secrecy::none;
  std::string before;
  for (const std::string& word : words) {
    const bool is_key =
        ends_with_any(before + word, {"accesskey", "accountkey", "apikey", "privatekey", "encryptionkey", "licensekey",
                                      "subscriptionkey", "sharedkey", "connectionstring"});
    // A language model's special tokens are words of its text.
    if (word == "token" && one_of(before, {"bos", "eos", "pad", "unk", "sep", "cls", "mask"})) continue;
    if (is_key ||
        ends_with_any(word, {"password", "passwd", "passphrase", "secret", "secrets", "token", "credential"}) ||
        one_of(word, {"sas", "authorization"}))
      return Secrecy::certain;
    if (one_of(word, {"key", "keys", "pass", "pwd", "pw", "pat", "auth", "creds", "credentials", "sig", "signature",
                      "delegation"}))
      secrecy = Secrecy::possible;
    before = word;
  }
  return secrecy;
}

/// In an address or a connection string these short names are no longer in doubt.
bool is_secret_parameter(std::string_view name) {
  return secrecy_by_name(name) == Secrecy::certain ||
         one_of(lower(name), {"sig", "pwd", "delegation", "signature", "x-amz-signature", "x-goog-signature"});
}

std::size_t end_of_login(std::string_view scheme, std::string_view address) {
  const std::string_view server = address.substr(0, address.find_first_of("/;?"));
  const std::size_t at = server.rfind('@');
  // Over HTTP a token may stand alone. Elsewhere a name alone is a user's, or one of Azure's containers.
  if (at != std::string_view::npos) return server.substr(0, at).contains(':') || scheme.contains("http") ? at + 1 : 0;
  // A password may hold a slash, as a key of AWS often does. What follows the colon is then no port.
  const std::string port = cut(server, ":").second;
  const bool has_password =
      !port.empty() && !to_number(cut(port, ",").first) && !server.starts_with('[') && !port.ends_with(':');
  return has_password && address.contains('@') ? address.find('@') + 1 : 0;
}

/// As in "/t/its-title/123". A channel's token is followed by a name, and not by a number.
bool is_topic_of_forum(std::string_view path) {
  const Strings parts = split(path, "/?#");
  return parts.size() > 2 && to_number(parts[2]).has_value();
}

bool is_long_token(std::string_view word) {
  return word.size() >= 32 && !word.contains('.') && (looks_random(word) || std::ranges::count_if(word, is_digit) >= 4);
}

/// `address` is what follows "://".
std::string public_part(std::string_view scheme, std::string_view address) {
  std::string result(address.substr(end_of_login(scheme, address)));
  if (const std::size_t mark = result.find("/t/"); mark != std::string::npos && scheme.contains("http")) {
    const std::size_t end = result.find('/', mark + 3);
    // Deeper down, /t/ is as often the folder of the packages that start with that letter.
    const bool is_token = mark == result.find('/') ? !is_topic_of_forum(result.substr(mark))
                                                   : is_long_token(result.substr(0, end).substr(mark + 3));
    if (is_token) result.erase(mark, end - mark);
  }
  // JDBC and Spark Connect put their parameters after semicolons.
  const std::size_t parameters = std::min(result.find_first_of("?;"), result.size());
  const auto is_secret = [](const std::string& parameter) {
    const auto [name, value] = cut(parameter, "=");
    return !value.empty() && (is_secret_parameter(name) || lower(name) == "key");
  };
  if (std::ranges::any_of(split(result.substr(parameters), "?;&"), is_secret)) result.resize(parameters);
  return result;
}

/// Oracle's addresses have no "://", and their login is "user/password@".
std::string without_oracle_logins(std::string_view text) {
  const std::string_view opening = text.contains("jdbc:oracle:oci:") ? "jdbc:oracle:oci:" : "jdbc:oracle:thin:";
  const auto [before, address] = cut(text, opening);
  const std::size_t at = address.find_first_of("@ \n");
  if (at == std::string::npos || address[at] != '@') return std::string(text);
  return before + std::string(opening) + without_oracle_logins(address.substr(at));
}

/// As JSON, YAML, a header or a file of settings would have it: "password": "x", or password = x.
bool assigns_secret(std::string_view text) {
  for (std::size_t sign = text.find_first_of(":="); sign != std::string_view::npos;
       sign = text.find_first_of(":=", sign + 1)) {
    const std::string_view rest = text.substr(sign + 1, text.find('\n', sign) - sign - 1);
    const std::size_t end = sign == 0 ? 0 : text.find_last_not_of(" \"'", sign - 1) + 1;
    const bool is_set_apart = end < sign || rest.starts_with(' ');
    if (!is_set_apart || end == 0 || trim(rest).empty() || rest.starts_with('=')) continue;
    const std::size_t start = text.find_last_of(" \t\n;&,{\"'", end - 1) + 1;
    if (is_secret_parameter(text.substr(start, end - start))) return true;
  }
  return false;
}

}  // namespace

std::string without_credentials(std::string_view text) {
  std::string result;
  for (std::size_t at = text.find("://"); at != std::string_view::npos; at = text.find("://")) {
    const std::size_t start = text.substr(0, at).find_last_not_of("abcdefghijklmnopqrstuvwxyzHTPS0123456789+") + 1;
    const std::string scheme = lower(text.substr(start, at - start));
    result.append(text.substr(0, at + 3));
    text.remove_prefix(at + 3);
    // A list's next address has a login of its own.
    const std::size_t next = text.substr(0, text.find("://")).rfind(',');
    const auto address =
        text.substr(0, std::min(text.find_first_of(" \t\r\n\"`<>"), text.contains("://") ? next : text.size()));
    result += public_part(scheme, address);
    text.remove_prefix(address.size());
  }
  result.append(text);
  return result.contains("jdbc:oracle") ? without_oracle_logins(result) : result;
}

std::string fit_for_screen(std::string_view text) {
  const std::string plain = without_credentials(text);
  std::string shown;
  std::size_t done = 0;
  for (std::size_t sign = plain.find('='); sign != std::string::npos;
       sign = plain.find('=', std::max(sign + 1, done))) {
    const std::size_t start = plain.find_last_of(" \t\n;&,?=\"'`", sign - 1) + 1;
    const char first = plain[sign + 1];
    // "secret==1.0" asks for a package.
    if (sign == 0 || first == '=' || !is_secret_parameter(std::string_view(plain).substr(start, sign - start)))
      continue;
    const bool is_quoted = first == '"' || first == '\'';
    const std::size_t end =
        std::min(is_quoted ? plain.find(first, sign + 2) : plain.find_first_of(" \t\n;&`", sign), plain.size());
    if (end == sign + 1) continue;
    shown.append(plain, done, sign + (is_quoted ? 2 : 1) - done).append(hidden_text);
    done = end;
  }
  return shown.append(plain, done);
}

Secrecy secrecy_of(std::string_view name, std::string_view value) {
  if (value.empty() || one_of(lower(value), {"true", "false"})) return Secrecy::none;
  // The platform looks these up, so they are a secret's name and not its value.
  if (starts_with_any(value, {"arn:", "EMR.secret@", "{{secrets/", "${env:"})) return Secrecy::none;
  if (has_pem_key(value) || fit_for_screen(value) != value || assigns_secret(value)) return Secrecy::certain;
  const Secrecy by_name = secrecy_by_name(name);
  return by_name == Secrecy::possible && looks_random(value) ? Secrecy::certain : by_name;
}

Secrecy secrecy_of_argument(std::string_view before, std::string_view word) {
  if (!word.starts_with("--")) return secrecy_of(before.starts_with("--") && !before.contains('=') ? before : "", word);
  const auto [flag, value] = cut(word, "=");
  return secrecy_of(flag, value);
}

bool has_pem_key(std::string_view text) {
  constexpr std::string_view opening = "-----BEGIN ";
  for (std::size_t at = text.find(opening); at != std::string_view::npos; at = text.find(opening, at + 1)) {
    const std::string_view label = text.substr(at + opening.size(), 40);
    if (label.substr(0, label.find('-')).contains("PRIVATE KEY")) return true;
  }
  return false;
}

}  // namespace envship
