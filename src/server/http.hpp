// The little of HTTP that the routes see.
#pragma once

#include "base/file.hpp"
#include "server/listing.hpp"
#include "server/tokens.hpp"

namespace envship::server {

struct Call {
  Caller caller;
  Strings parts;  ///< What the route's {placeholders} matched.
  Query query;
  std::function<Json()> json;
  /// Streams the body, or its form's file, to a new file.
  std::function<void(const fs::path&)> receive;
};

struct Reply {
  int status = 200;
  std::string body;
  std::string type = "application/json";
  std::shared_ptr<Fd> file;  ///< Sent in place of `body`,
  std::uint64_t offset = 0;  ///< from here on.
};

struct Route {
  enum class Access : std::uint8_t { anyone, token, admin };

  std::string method;
  std::string path;  ///< "{path}" takes the rest, slashes included.
  std::string summary;
  std::function<Reply(const Call&)> handle;
  Access access = Access::token;
  std::string body;  ///< The name of its schema, or "file".
};

struct Listener {
  std::string host = "127.0.0.1";
  int port = 8080;
  std::string certificate;
  std::string key;
};

/// Serves until Ctrl-C. `listening` gets the address.
void serve_http(const Listener& listener, const std::vector<Route>& routes, const Tokens& tokens, const Limits& limits,
                const std::function<void(const std::string&)>& listening);

}  // namespace envship::server
