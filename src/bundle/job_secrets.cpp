#include "bundle/job_secrets.hpp"

#include <charconv>

#include "base/hash.hpp"

namespace envship::bundle {

Secret encode_secrets(const JobSecrets& secrets) {
  Strings entries;
  for (const auto& [name, value] : secrets) entries.push_back(name + "-" + to_hex(value.reveal()));
  return Secret(join(entries, "."));
}

JobSecrets decode_secrets(std::string_view text) {
  JobSecrets secrets;
  for (const std::string& entry : split(text, ".")) {
    const auto [name, digits] = cut(entry, "-");
    std::string value;
    for (std::size_t at = 0; at + 1 < digits.size(); at += 2) {
      unsigned char byte = 0;
      std::from_chars(&digits[at], &digits[at + 2], byte, 16);
      value += static_cast<char>(byte);
    }
    secrets[name] = Secret(value);
  }
  return secrets;
}

}  // namespace envship::bundle
