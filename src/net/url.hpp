#pragma once

#include <string>
#include <string_view>

#include "base/error.hpp"

namespace envship::net {

struct Url {
  std::string scheme;
  std::string credentials;  ///< "user:password", decoded.
  std::string authority;    ///< "host:port"
  std::string path;         ///< With its first slash and without a last one.

  explicit Url(std::string_view text);
  [[nodiscard]] std::string origin() const { return scheme + "://" + authority; }
  [[nodiscard]] std::string str() const { return origin() + path; }
};

[[nodiscard]] std::string escape(std::string_view text);
[[nodiscard]] std::string escape_path(std::string_view path);
[[nodiscard]] std::string unescape(std::string_view text);

[[nodiscard]] fs::path path_in_url(std::string_view file_url);
[[nodiscard]] std::string file_url(const fs::path& path);

[[nodiscard]] std::string to_base64(std::string_view bytes);
[[nodiscard]] std::string from_base64(std::string_view text);

}  // namespace envship::net
