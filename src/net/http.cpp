#include "net/http.hpp"

#include <curl/curl.h>
#include <unistd.h>

#include <thread>

#include "base/helpers.hpp"
#include "base/machine.hpp"

namespace envship::net {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t largest_answer = 256 << 20;

/// One attempt. The thread's handle outlives it, and keeps its connections open.
class Transfer {
 public:
  explicit Transfer(const Request& request) : request_(request), curl_(handle()) {
    curl_easy_reset(curl_);
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_USERAGENT, "envship/" ENVSHIP_VERSION);
    set(CURLOPT_NOSIGNAL, 1L);
    if (!request.proxy.empty()) set(CURLOPT_PROXY, request.proxy.c_str());
    set(CURLOPT_CONNECTTIMEOUT, 10L);
    set(CURLOPT_FOLLOWLOCATION, static_cast<long>(request.follow_redirects));
    set(CURLOPT_LOW_SPEED_LIMIT, request.stream ? 0L : 1L);
    set(CURLOPT_LOW_SPEED_TIME,
        static_cast<long>(to_number(variable("ENVSHIP_HTTP_TIMEOUT").value_or("")).value_or(60)));
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    // curl itself repeats a request whose reused connection dies.
    set(CURLOPT_FRESH_CONNECT, static_cast<long>(request.method == "POST" && request.attempts == 1));
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_WRITEFUNCTION, &Transfer::receive);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_NOPROGRESS, static_cast<long>(request.outlasts_ctrl_c));
    set(CURLOPT_XFERINFOFUNCTION, &Transfer::tick);
    set(CURLOPT_XFERINFODATA, this);
    for (const auto& header : request.headers) headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
    set(CURLOPT_HTTPHEADER, headers_.get());
    set_body();
    set_authentication();
    set_tls();
  }

  CURLcode perform(Response& response) {
    const CURLcode code = curl_easy_perform(curl_);
    if (failure_) std::rethrow_exception(failure_);
    response = {.status = status(), .body = std::move(body_)};
    for (curl_header* header = nullptr; (header = curl_easy_nextheader(curl_, CURLH_HEADER, -1, header)) != nullptr;) {
      response.headers[lower(header->name)] = header->value;
    }
    return code;
  }

  [[nodiscard]] Unreachable error(CURLcode code) const {
    Unreachable error("cannot reach {}: {}", Url(request_.url).origin(),
                      error_[0] != '\0' ? error_.data() : curl_easy_strerror(code));
    long sent = 0;
    curl_easy_getinfo(curl_, CURLINFO_REQUEST_SIZE, &sent);
    error.was_sent = sent > 0;
    return error;
  }

 private:
  static CURL* handle() {
    [[maybe_unused]] static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    thread_local const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(), curl_easy_cleanup);
    return curl.get();
  }

  void set(CURLoption option, auto value) { curl_easy_setopt(curl_, option, value); }

  [[nodiscard]] long status() const {
    long code = 0;
    curl_easy_getinfo(curl_, CURLINFO_RESPONSE_CODE, &code);
    return code;
  }

  void set_body() {
    if (request_.method == "HEAD") return set(CURLOPT_NOBODY, 1L);
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    if (!request_.form_field.empty()) {
      form_.reset(curl_mime_init(curl_));
      curl_mimepart* part = curl_mime_addpart(form_.get());
      curl_mime_name(part, request_.form_field.c_str());
      curl_mime_filedata(part, request_.upload.file->path().c_str());
      set(CURLOPT_MIMEPOST, form_.get());
    } else if (request_.upload.file != nullptr) {
      set(CURLOPT_UPLOAD, 1L);
      set(CURLOPT_UPLOAD_BUFFERSIZE, 1L << 20);
      set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request_.upload.size));
      set(CURLOPT_READFUNCTION, &Transfer::supply);
      set(CURLOPT_READDATA, this);
      set(
          CURLOPT_SEEKFUNCTION, +[](void* self, curl_off_t offset, int) {
            static_cast<Transfer*>(self)->sent_ = offset;
            return CURL_SEEKFUNC_OK;
          });
      set(CURLOPT_SEEKDATA, this);
    } else if (request_.method != "GET" && request_.method != "DELETE") {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
      set(CURLOPT_POSTFIELDS, request_.body.data());
    }
  }

  void set_authentication() {
    if (!request_.credentials.empty()) {
      set(CURLOPT_USERPWD, request_.credentials.c_str());
      if (!request_.aws_signature.empty()) set(CURLOPT_AWS_SIGV4, request_.aws_signature.c_str());
    } else if (request_.negotiate) {
      set(CURLOPT_USERPWD, ":");
      set(CURLOPT_HTTPAUTH, CURLAUTH_NEGOTIATE | CURLAUTH_ONLY);
    }
  }

  void set_tls() {
    if (!request_.url.starts_with("https") && !request_.follow_redirects) return;
    // The bundled OpenSSL would look where its builder kept certificates.
    const auto named = variable("SSL_CERT_FILE").or_else([] { return variable("REQUESTS_CA_BUNDLE"); });
    set(CURLOPT_CAINFO, named.value_or(system_certificates().value_or(helper("share/cacert.pem"))).c_str());
    set(CURLOPT_CAPATH, nullptr);
    const Tls& tls = request_.tls;
    for (const auto& [option, pem] : {std::pair{CURLOPT_CAINFO_BLOB, &tls.authority},
                                      {CURLOPT_SSLCERT_BLOB, &tls.certificate},
                                      {CURLOPT_SSLKEY_BLOB, &tls.key}}) {
      curl_blob blob{const_cast<char*>(pem->data()), pem->size(), CURL_BLOB_COPY};
      if (!pem->empty()) set(option, &blob);
    }
    set(CURLOPT_SSL_VERIFYPEER, tls.verify ? 1L : 0L);
    set(CURLOPT_SSL_VERIFYHOST, tls.verify ? 2L : 0L);
  }

  /// Exceptions must not pass through curl.
  bool guarded(const auto& action) noexcept {
    try {
      action();
    } catch (...) {
      failure_ = std::current_exception();
    }
    return !failure_;
  }

  static int tick(void* self, curl_off_t /*unused*/, curl_off_t /*unused*/, curl_off_t /*unused*/,
                  curl_off_t /*unused*/) {
    return static_cast<Transfer*>(self)->guarded(throw_if_interrupted) ? 0 : 1;
  }

  static std::size_t supply(char* data, std::size_t /*one*/, std::size_t room, void* pointer) {
    Transfer& self = *static_cast<Transfer*>(pointer);
    const FileRange& range = self.request_.upload;
    const std::size_t size = std::min<std::uint64_t>(room, range.size - self.sent_);
    const std::uint64_t offset = range.offset + std::exchange(self.sent_, self.sent_ + size);
    return self.guarded([&] { range.file->read(offset, {data, size}); }) ? size : CURL_READFUNC_ABORT;
  }

  static std::size_t receive(char* data, std::size_t /*one*/, std::size_t size, void* pointer) {
    Transfer& self = *static_cast<Transfer*>(pointer);
    return self.guarded([&] { self.take({data, size}); }) ? size : CURL_WRITEFUNC_ERROR;
  }

  void take(std::string_view bytes) {
    const bool success = status() / 100 == 2;
    if (success && request_.stream) return request_.stream(bytes);
    if (success && request_.download != nullptr)
      return request_.download->write(std::exchange(received_, received_ + bytes.size()), bytes);
    if (body_.size() > largest_answer)
      throw Error("{} sent an answer of more than {}", Url(request_.url).origin(), human_size(largest_answer));
    body_ += bytes;
  }

  const Request& request_;
  CURL* curl_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<curl_mime, decltype(&curl_mime_free)> form_{nullptr, curl_mime_free};
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::string body_;
  std::uint64_t sent_ = 0;
  std::uint64_t received_ = 0;
  std::exception_ptr failure_;
};

/// A wrong address or certificate will be just as wrong in a moment, and a refused connection is worth one more try.
int attempts_for(CURLcode code, int allowed) {
  if (code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST) return std::min(allowed, 2);
  if (code == CURLE_OPERATION_TIMEDOUT) return std::min(allowed, 2);
  return code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL
             ? 1
             : allowed;
}

}  // namespace

Json Response::json() const {
  Json parsed = Json::parse(body, nullptr, false);
  return parsed.is_structured() ? parsed : Json::object();
}

std::string Response::summary() const {
  return std::string(trim(std::format("HTTP {} {:.300}", status, join(split(body), " "))));
}

Response send(const Request& request) {
  for (int attempt = 1;; ++attempt) {
    Transfer transfer(request);
    Response response;
    const CURLcode code = transfer.perform(response);
    const bool last = attempt >= attempts_for(code, request.attempts);
    if (code == CURLE_OK && (!response.busy() || last)) return response;
    if (last) throw transfer.error(code);
    const std::chrono::seconds asked(std::min(to_number(response.headers["retry-after"]).value_or(0), 30UL));
    pause(std::max<std::chrono::milliseconds>(asked, 100ms * (1 << attempt)));
  }
}

void pause(std::chrono::milliseconds time) {
  for (; time > 0ms; time -= 50ms) {
    throw_if_interrupted();
    std::this_thread::sleep_for(std::min(time, 50ms));
  }
}

}  // namespace envship::net
