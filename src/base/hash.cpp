#include "base/hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace envship {
namespace {

void read_in_pieces(const Fd& file, std::uint64_t offset, std::uint64_t most, const auto& take) {
  for (std::uint64_t left = std::min(most, file.size() - offset); left > 0;) {
    const std::string bytes = file.read(offset, std::min<std::uint64_t>(left, 1 << 16));
    take(bytes);
    offset += bytes.size();
    left -= bytes.size();
  }
}

std::string bytes_of(const XXH128_hash_t& hash) { return {reinterpret_cast<const char*>(&hash), sizeof hash}; }

}  // namespace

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
  read_in_pieces(file, offset, most, [&](std::string_view bytes) { hash.add(bytes); });
  return to_hex(hash.digest());
}

bool is_hex(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_sha256_hex(std::string_view text) { return is_hex(text, 64); }

std::string fast_hash(std::string_view bytes) { return bytes_of(XXH3_128bits(bytes.data(), bytes.size())); }

std::string fast_hash(const Fd& file) {
  XXH3_state_t state;
  XXH3_128bits_reset(&state);
  read_in_pieces(file, 0, UINT64_MAX,
                 [&](std::string_view bytes) { XXH3_128bits_update(&state, bytes.data(), bytes.size()); });
  return bytes_of(XXH3_128bits_digest(&state));
}

}  // namespace envship
