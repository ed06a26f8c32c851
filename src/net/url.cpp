#include "net/url.hpp"

#include <curl/curl.h>
#include <openssl/evp.h>

#include <memory>

#include "base/text.hpp"

namespace envship::net {
namespace {

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

}  // namespace

Url::Url(std::string_view text) : scheme(lower(cut(text, "://").first)) {
  const auto [server, rest] = cut(cut(text, "://").second, "/");
  const std::size_t at = scheme.contains("http") || scheme.contains("webhdfs") ? server.rfind('@') : std::string::npos;
  credentials = at == std::string::npos ? "" : unescape(server.substr(0, at));
  authority = server.substr(at + 1);
  if (!trim(rest, "/").empty()) path = std::format("/{}", trim(rest, "/"));
}

std::string escape(std::string_view text) {
  return text.empty()
             ? ""
             : CurlText(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free).get();
}

std::string escape_path(std::string_view path) { return replace_all(escape(path), "%2F", "/"); }

std::string unescape(std::string_view text) {
  return CurlText(curl_easy_unescape(nullptr, std::string(text).c_str(), 0, nullptr), curl_free).get();
}

fs::path path_in_url(std::string_view file_url) {
  return unescape(cut(file_url.substr(file_url.starts_with("file://") ? 7 : 5), "#").first);
}

std::string file_url(const fs::path& path) { return "file://" + escape_path(path.native()); }

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() * 4 / 3) + 5, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size())));
  return text;
}

std::string from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
  bytes.resize(std::max<std::ptrdiff_t>(0, size - std::ranges::count(text, '=')));
  return bytes;
}

}  // namespace envship::net
