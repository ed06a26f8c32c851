#pragma once

#include <chrono>
#include <map>

#include "base/json.hpp"
#include "base/process.hpp"
#include "net/url.hpp"

namespace envship::net {

struct Tls {
  std::string authority;  ///< PEM, in place of the system's trust store.
  std::string certificate;
  std::string key;
  bool verify = true;
};

struct FileRange {
  const Fd* file = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

struct Request {
  std::string method = "GET";
  std::string url;
  Strings headers;
  std::string body;
  FileRange upload;              ///< The body, in place of `body`.
  std::string form_field;        ///< Sends `upload`'s whole file as this field of a form.
  const Fd* download = nullptr;  ///< Takes a successful answer's body,
  Sink stream;                   ///< as does this, which may wait any time for it.
  std::string credentials;       ///< "user:password"
  std::string aws_signature;     ///< "aws:amz:REGION:s3", to sign with the credentials.
  bool negotiate = false;        ///< Answer a SPNEGO challenge with the user's Kerberos ticket.
  bool follow_redirects = false;
  bool outlasts_ctrl_c = false;
  Tls tls;
  std::string proxy;  ///< In place of the one that the variables name.
  /// After a broken connection, a stall, or a busy server. Use 1 where repeating could do the thing twice.
  int attempts = 5;
};

struct Response {
  long status = 0;
  std::map<std::string, std::string> headers;  ///< By lower-case name.
  std::string body;

  [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }
  /// The same request may well succeed later.
  [[nodiscard]] bool busy() const { return status == 408 || status == 429 || (status >= 500 && status != 501); }
  /// An empty object where the body is not JSON.
  [[nodiscard]] Json json() const;
  /// The status and the start of the body, for an error.
  [[nodiscard]] std::string summary() const;
};

/// No answer came.
struct Unreachable : Error {
  using Error::Error;
  bool was_sent = false;  ///< The server may have acted on the request.
};

[[nodiscard]] Response send(const Request& request);

/// Sleeps, but wakes for Ctrl-C.
void pause(std::chrono::milliseconds time);

}  // namespace envship::net
