#include "base/hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace envship {

// OpenSSL's low-level calls link without its provider machinery, which would triple the launcher's size.
Sha256::Sha256() { SHA256_Init(&context_); }

Sha256& Sha256::add(std::string_view bytes) {
  SHA256_Update(&context_, bytes.data(), bytes.size());
  return *this;
}

std::string Sha256::digest() {
  std::string result(SHA256_DIGEST_LENGTH, '\0');
  SHA256_Final(reinterpret_cast<unsigned char*>(result.data()), &context_);
  return result;
}

std::string to_hex(std::string_view bytes) {
  static constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  for (const unsigned char byte : bytes) hex.append({digits[byte >> 4], digits[byte & 15]});
  return hex;
}

std::string sha256_hex(std::string_view bytes) { return to_hex(Sha256().add(bytes).digest()); }

std::string sha256_hex(const Fd& file, std::uint64_t offset, std::uint64_t most) {
  Sha256 hash;
  for (std::uint64_t left = std::min(most, file.size() - offset); left > 0;) {
    const std::string bytes = file.read(offset, std::min<std::uint64_t>(left, 1 << 16));
    hash.add(bytes);
    offset += bytes.size();
    left -= bytes.size();
  }
  return to_hex(hash.digest());
}

bool is_sha256_hex(std::string_view text) {
  return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string fast_hash(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {reinterpret_cast<const char*>(&hash), sizeof hash};
}

}  // namespace envship
