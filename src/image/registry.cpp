// The OCI distribution protocol.
#include <mutex>

#include "base/hash.hpp"
#include "cache/cache.hpp"
#include "image/repository.hpp"
#include "net/http.hpp"

namespace envship::image {
namespace {

constexpr const char* accepted_types =
    "Accept: application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json";

/// The address's origin. Behind a proxy, a registry may spell out its default port.
std::string with_port(const std::string& address) {
  const net::Url url(address);
  const bool has_port = url.authority.contains(':') && !url.authority.ends_with(']');
  if (has_port) return url.origin();
  return url.origin() + (url.scheme == "https" ? ":443" : ":80");
}

class Registry : public Repository {
 public:
  Registry(Reference reference, bool for_push, const std::string& mounts_from) : reference_(std::move(reference)) {
    scopes_ =
        "&scope=" + net::escape(std::format("repository:{}:{}", reference_.name, for_push ? "pull,push" : "pull"));
    if (!mounts_from.empty()) scopes_ += "&scope=" + net::escape(std::format("repository:{}:pull", mounts_from));
    const std::string host = reference_.place == "docker.io" ? "registry-1.docker.io" : reference_.place;
    origin_ = "https://" + host;
    // As with Docker, a registry on this machine may go without TLS, and another only if the user says so.
    const bool may_be_plain =
        starts_with_any(host + ":", {"localhost:", "127.0.0.1:", "[::1]:"}) ||
        std::ranges::contains(split(variable("ENVSHIP_INSECURE_REGISTRIES").value_or(""), ", "), host);
    if (may_be_plain && answers("http://" + host)) origin_ = "http://" + host;
  }

  std::optional<std::string> manifest(const std::string& reference) override {
    const net::Response response =
        call({.url = url("manifests/" + reference), .headers = {accepted_types}, .follow_redirects = true});
    if (response.status == 404) return std::nullopt;
    return checked(response).body;
  }

  fs::path fetch(const Blob& blob) override {
    return cache::item_for(hex_of(blob.digest), hex_of(blob.digest) + ".blob", [&](const fs::path& made) {
      const Fd file = Fd::create(made);
      checked(call({.url = url("blobs/" + blob.digest), .download = &file, .follow_redirects = true}));
      if (sha256_hex(file) != hex_of(blob.digest))
        throw Error("the registry {} sent a damaged {}", reference_.place, blob.digest).hint("try again");
    });
  }

  bool has(const Blob& blob) override {
    const net::Response response = call({.method = "HEAD", .url = url("blobs/sha256:" + hex_of(blob.digest))});
    return response.status != 404 && (response.status / 100 == 3 || checked(response).ok());
  }

  bool mount(const Blob& blob, const Reference& from) override {
    return from.kind == Reference::Kind::registry && from.place == reference_.place &&
           call({.method = "POST", .url = url(std::format("blobs/uploads/?mount={}&from={}", blob.digest, from.name))})
                   .status == 201;
  }

  void put(const Blob& blob, const fs::path& file) override {
    const Fd content(file);
    // An upload's address is spent by a failed attempt, so each attempt asks for a new one.
    for (int attempt = 1;; ++attempt) {
      std::string location = checked(call({.method = "POST", .url = url("blobs/uploads/")})).headers["location"];
      if (location.starts_with('/')) location.insert(0, origin_);
      try {
        const net::Response response =
            call({.method = "PUT",
                  .url = std::format("{}{}digest={}", location, location.contains('?') ? '&' : '?', blob.digest),
                  .headers = {"Content-Type: application/octet-stream", "Expect:"},
                  .upload = {&content, 0, blob.size},
                  .attempts = 1});
        if (!response.busy() || attempt == 4) return static_cast<void>(checked(response));
      } catch (const net::Unreachable&) {
        if (attempt == 4) throw;
      }
      net::pause(std::chrono::milliseconds(100 << attempt));
    }
  }

  void tag(const std::string& manifest) override {
    // A registry with immutable tags refuses even the manifest that the tag has already.
    if (call({.url = url("manifests/" + reference_.tag), .headers = {accepted_types}}).body == manifest) return;
    checked(call({.method = "PUT",
                  .url = url("manifests/" + reference_.tag),
                  .headers = {"Content-Type: " + Json::parse(manifest).value("mediaType", "")},
                  .body = manifest}));
  }

 private:
  static bool answers(const std::string& origin) {
    try {
      return net::send({.url = origin + "/v2/", .attempts = 1}).status != 400;
    } catch (const net::Unreachable&) {
      return false;
    }
  }

  [[nodiscard]] std::string url(const std::string& rest) const {
    return std::format("{}/v2/{}/{}", origin_, reference_.name, rest);
  }

  net::Response call(const net::Request& request) {
    for (bool answered_challenge = false;; answered_challenge = true) {
      net::Request signed_request = request;
      const std::string used = authorization();
      if (!used.empty() && with_port(request.url) == with_port(origin_))
        signed_request.headers.push_back("Authorization: " + used);
      net::Response response = net::send(signed_request);
      if (response.status != 401 || answered_challenge) return response;
      const std::scoped_lock lock(mutex_);
      if (authorization_ == used) authorization_ = log_in(response.headers["www-authenticate"]);
    }
  }

  std::string authorization() {
    const std::scoped_lock lock(mutex_);
    return authorization_;
  }

  [[nodiscard]] std::string log_in(const std::string& challenge) const {
    const std::string credentials = registry_credentials(reference_);
    if (!lower(challenge).starts_with("bearer")) return "Basic " + net::to_base64(credentials);
    const auto parameter = [&](const std::string& name) {
      return cut(cut(challenge, name + "=\"").second, "\"").first;
    };
    const std::string query = "service=" + net::escape(parameter("service")) + scopes_;
    net::Request request{.url = parameter("realm") + (parameter("realm").contains('?') ? "&" : "?") + query,
                         .credentials = credentials};
    if (credentials.starts_with("<token>:")) {
      request = {.method = "POST",
                 .url = parameter("realm"),
                 .body = std::format("grant_type=refresh_token&client_id=envship&refresh_token={}&{}",
                                     net::escape(cut(credentials, ":").second), query)};
    }
    if (origin_.starts_with("https") && !request.url.starts_with("https"))
      throw Error("the registry {} asks for a login without TLS", reference_.place);
    const Json answer = checked(net::send(request)).json();
    return "Bearer " + answer.value("token", answer.value("access_token", ""));
  }

  net::Response checked(net::Response response) const {  // NOLINT(modernize-use-nodiscard)
    if (response.ok()) return response;
    if (response.status == 401 || response.status == 403) {
      throw Error("the registry {} refused the login for {}: HTTP {}", reference_.place, reference_.name,
                  response.status)
          .hint("run `docker login {}` or `podman login`, and check the repository's name", reference_.place);
    }
    throw Error("the registry {} refused a request for {}: {}", reference_.place, reference_.name, response.summary());
  }

  Reference reference_;
  std::string origin_;
  std::string scopes_;
  std::mutex mutex_;
  std::string authorization_;
};

}  // namespace

std::unique_ptr<Repository> open_registry(const Reference& reference, bool for_push, const std::string& mounts_from) {
  return std::make_unique<Registry>(reference, for_push, mounts_from);
}

}  // namespace envship::image
