#pragma once

#include <openssl/sha.h>

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/file.hpp"
#include "base/text.hpp"

namespace envship {

/// For what must be trusted: layers, manifests, uploads.
class Sha256 {
 public:
  Sha256();
  Sha256& add(std::string_view bytes);
  /// The 32 raw bytes.
  [[nodiscard]] std::string digest();

 private:
  SHA256_CTX context_{};
};

[[nodiscard]] std::string to_hex(std::string_view bytes);
[[nodiscard]] std::string sha256_hex(std::string_view bytes);
[[nodiscard]] std::string sha256_hex(const Fd& file, std::uint64_t offset = 0, std::uint64_t most = UINT64_MAX);
/// Whether it is so many digits, in lower case.
[[nodiscard]] bool is_hex(std::string_view text, std::size_t digits);
[[nodiscard]] bool is_sha256_hex(std::string_view text);

/// A fast 128-bit hash, for the keys and checksums of the user's own cache.
[[nodiscard]] std::string fast_hash(std::string_view bytes);
[[nodiscard]] std::string fast_hash(const Fd& file);

/// A cache key made of several values, which cannot run into one another.
class Key {
 public:
  Key& add(std::string_view part) {
    if (bytes_.size() > 16'000) bytes_ = fast_hash(bytes_);  // A scan's key would otherwise take megabytes.
    add(part.size());
    bytes_ += part;
    return *this;
  }
  Key& add(std::integral auto number) {
    const auto wide = static_cast<std::uint64_t>(number);
    bytes_.append(reinterpret_cast<const char*>(&wide), sizeof wide);
    return *this;
  }
  Key& add(const Strings& parts) {
    for (const auto& part : parts) add(part);
    return add(parts.size());
  }
  [[nodiscard]] std::string hex() const { return to_hex(fast_hash(bytes_)); }

 private:
  std::string bytes_;
};

[[nodiscard]] std::string key_of(const auto&... parts) {
  Key key;
  (key.add(parts), ...);
  return key.hex();
}

}  // namespace envship
