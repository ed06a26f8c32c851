#include "base/hash.hpp"
#include "image/repository.hpp"

namespace envship::image {
namespace {

/// The registry's host and the name within it, with Docker's defaults for a name that has no host.
std::pair<std::string, std::string> host_and_name(const std::string& text) {
  const auto [first, others] = cut(text, "/");
  const bool names_host = !others.empty() && (contains_any(first, {".", ":"}) || first == "localhost");
  const std::string host = names_host ? first : "docker.io";
  const std::string name = names_host ? others : text;
  return {host, host == "docker.io" && !name.contains('/') ? "library/" + name : name};
}

}  // namespace

Reference::Reference(const std::string& text) {
  if (text == "scratch") {
    kind = Kind::scratch;
    return;
  }
  std::string rest = replace_all(text, "docker://", "");
  if (text.starts_with("oci:") || text.starts_with("docker-archive:")) {
    kind = text.starts_with("oci:") ? Kind::layout : Kind::archive;
    std::tie(place, rest) = cut(cut(text, ":").second, ":");
    if (kind == Kind::layout && !rest.empty()) tag = rest;
    if (kind == Kind::layout || rest.empty()) return;
  }
  const std::size_t colon = rest.contains('@') ? rest.find('@') : rest.find(':', rest.rfind('/') + 1);
  if (colon != std::string::npos) tag = rest.substr(colon + 1);
  name = rest.substr(0, std::min(colon, rest.find(':', rest.substr(0, colon).rfind('/') + 1)));
  if (kind == Kind::registry) std::tie(place, name) = host_and_name(name);
  const bool valid = !name.empty() && !tag.empty() && !name.contains("..") &&
                     (kind == Kind::archive ||
                      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-/") == std::string::npos) &&
                     lower(tag).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-:") == std::string::npos;
  if (!valid)
    throw Error("`{}` is not an image reference", text)
        .hint("write REGISTRY/NAME:TAG in lower case, oci:DIR:TAG or docker-archive:FILE");
}

std::string Reference::pinned(const std::string& digest) const {
  return kind == Kind::registry ? std::format("{}/{}@{}", place, name, digest) : str();
}

std::string Reference::str() const {
  switch (kind) {
    case Kind::registry: return std::format("{}/{}{}{}", place, name, tag.contains(':') ? '@' : ':', tag);
    case Kind::layout: return std::format("oci:{}:{}", place, tag);
    case Kind::archive: return "docker-archive:" + place;
    default: return "scratch";
  }
}

std::string digest_of(std::string_view bytes) { return "sha256:" + sha256_hex(bytes); }

std::string hex_of(const std::string& digest) {
  if (!digest.starts_with("sha256:") || !is_sha256_hex(digest.substr(7)))
    throw Error("the image names the digest {:?}, which is not a SHA-256", digest);
  return digest.substr(7);
}

}  // namespace envship::image
