#include "server/http.hpp"

#define CPPHTTPLIB_OPENSSL_SUPPORT
#define CPPHTTPLIB_LISTEN_BACKLOG 1024
#include <httplib.h>

#include "base/report.hpp"
#include "base/secrets.hpp"
#include "net/http.hpp"

namespace envship::server {
namespace {

/// Each open connection has a thread.
constexpr std::size_t most_connections = 256;

bool matches(std::string_view pattern, std::string_view path, Strings& parts) {
  parts.clear();
  while (!pattern.empty()) {
    const std::size_t open = std::min(pattern.find('{'), pattern.size());
    if (!path.starts_with(pattern.substr(0, open))) return false;
    path.remove_prefix(open);
    pattern.remove_prefix(open);
    if (pattern.empty()) break;
    const std::string_view part = pattern.starts_with("{path}") ? path : path.substr(0, path.find('/'));
    if (part.empty() || part.contains('\0')) return false;
    path.remove_prefix(parts.emplace_back(part).size());
    pattern.remove_prefix(pattern.find('}') + 1);
  }
  return path.empty();
}

class Front {
 public:
  Front(const std::vector<Route>& routes, const Tokens& tokens, const Limits& limits)
      : routes_(routes), tokens_(tokens), limits_(limits) {}

  void handle(const httplib::Request& request, httplib::Response& response,
              const httplib::ContentReader* reader) const {
    const bool has_body = request.get_header_value_u64("Content-Length") > 0 || request.has_header("Transfer-Encoding");
    bool consumed = !has_body;
    const auto read = [&](std::uint64_t limit, const Sink& sink) {
      if (reader == nullptr || !has_body) return;
      read_body(request, *reader, limit, sink);
      consumed = true;
    };
    answer(response, [&] {
      Call call{.query = {request.params.begin(), request.params.end()}};
      const Route& route = admit(request, call);
      call.json = [&] {
        std::string text;
        read(limits_.json, [&](std::string_view bytes) { text += bytes; });
        return parse(text);
      };
      call.receive = [&](const fs::path& path) {
        read(limits_.upload,
             [file = std::make_shared<Fd>(Fd::create(path, 0600))](std::string_view bytes) { file->write(bytes); });
      };
      return route.handle(call);
    });
    if (!consumed) response.set_header("Connection", "close");
  }

  /// Lets a client that asks first keep a body that would be refused.
  int consider(const httplib::Request& request, httplib::Response& response) const {
    answer(response, [&] {
      Call call;
      std::ignore = admit(request, call);
      return Reply{.status = 100};
    });
    return response.status;
  }

 private:
  const Route& admit(const httplib::Request& request, Call& call) const {
    // Airflow's operator uses the short prefix for a server inside its own cluster.
    const std::string path = request.path.starts_with("/api/v1/") ? "/dex" + request.path : request.path;
    const std::string method = request.method == "HEAD" ? "GET" : request.method;
    const auto route = std::ranges::find_if(
        routes_, [&](const Route& one) { return one.method == method && matches(one.path, path, call.parts); });
    if (route != routes_.end() && route->access == Route::Access::anyone) return *route;
    call.caller = tokens_.identify(request.get_header_value("Authorization"));
    if (route == routes_.end()) throw Refusal(404, "there is no route {} {}", request.method, request.path);
    if (route->access == Route::Access::admin && !call.caller.is_admin)
      throw Refusal(403, "only the admin token may do this");
    if (call.caller.read_only && method != "GET") throw Refusal(403, "this token is read-only");
    const std::uint64_t limit = route->body == "file" ? limits_.upload + 4096 : limits_.json;
    if (request.get_header_value_u64("Content-Length") > limit) throw too_large(limit);
    return *route;
  }

  static Refusal too_large(std::uint64_t limit) { return {413, "the body may be {} at most", human_size(limit)}; }

  static void read_body(const httplib::Request& request, const httplib::ContentReader& reader, std::uint64_t limit,
                        const Sink& sink) {
    std::uint64_t size = 0;
    int files = 0;
    bool wanted = !request.is_multipart_form_data();
    const auto take = [&](const char* data, std::size_t count) {
      size += count;
      if (size > limit) throw too_large(limit);
      if (wanted) sink({data, count});
      return true;
    };
    const auto begin_field = [&](const httplib::FormData& field) {
      wanted = field.name == "file" && ++files == 1;
      return true;
    };
    if (!(request.is_multipart_form_data() ? reader(begin_field, take) : reader(take)))
      throw Refusal(400, "the body was cut short, or is malformed");
    if (request.is_multipart_form_data() && files != 1)
      throw Refusal(400, "file: expected one form field of that name");
  }

  static Json parse(const std::string& text) {
    try {
      return Json::parse(trim(text).empty() ? "{}" : text, [](int depth, Json::parse_event_t, Json&) {
        if (depth > 32) throw Refusal(400, "the body is nested too deeply");
        return true;
      });
    } catch (const Json::exception& error) {
      throw Refusal(400, "the body is not JSON: {}", cut(error.what(), "] ").second);
    }
  }

  static void answer(httplib::Response& response, const std::function<Reply()>& action) {
    const auto failure = [](int status, const char* message, Json details = Json::object()) {
      details.update({{"status", "error"}, {"message", fit_for_screen(message)}});
      if (status >= 500) report::warn(message);
      return Reply{status, to_text(details)};
    };
    Reply reply;
    try {
      reply = action();
    } catch (const Refusal& refusal) {
      reply = failure(refusal.status, refusal.what(), refusal.details);
    } catch (const Error& error) {
      reply = failure(error.code() == ENOSPC ? 507 : 500, error.what());
    } catch (const std::exception& error) {
      reply = failure(500, error.what());
    }
    response.status = reply.status;
    if (reply.file && reply.file->size() > reply.offset) {
      response.set_content_provider(reply.file->size() - reply.offset, reply.type,
                                    [reply](std::size_t offset, std::size_t size, httplib::DataSink& sink) {
                                      const std::string bytes =
                                          reply.file->read(reply.offset + offset, std::min(size, 1UZ << 18));
                                      return sink.write(bytes.data(), bytes.size());
                                    });
    } else if (reply.status != 204 && reply.status != 100) {
      response.set_content(std::move(reply.body), reply.type);
    }
  }

  const std::vector<Route>& routes_;
  const Tokens& tokens_;
  const Limits& limits_;
};

/// Returns the port, or -1 where it cannot be had.
int bind_listener(httplib::Server& server, const Listener& listener) {
  if (listener.port == 0) return server.bind_to_any_port(listener.host);
  return server.bind_to_port(listener.host, listener.port) ? listener.port : -1;
}

}  // namespace

void serve_http(const Listener& listener, const std::vector<Route>& routes, const Tokens& tokens, const Limits& limits,
                const std::function<void(const std::string&)>& listening) {
  const bool secure = !listener.certificate.empty();
  const std::unique_ptr<httplib::Server> server =
      secure ? std::make_unique<httplib::SSLServer>(listener.certificate.c_str(), listener.key.c_str())
             : std::make_unique<httplib::Server>();
  if (!server->is_valid())
    throw Error("cannot use the certificate {} with the key {}", listener.certificate, listener.key)
        .hint("both must be PEM files");
  server->new_task_queue = [] { return new httplib::ThreadPool(64, most_connections); };
  server->set_tcp_nodelay(true).set_keep_alive_max_count(100'000).set_read_timeout(60).set_payload_max_length(SIZE_MAX);
  // Not the library's SO_REUSEPORT, under which a second server would share the port without a word.
  server->set_socket_options([](socket_t socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  server->set_default_headers(
      {{"Content-Security-Policy",
        "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"},
       {"X-Content-Type-Options", "nosniff"},
       {"Cache-Control", "no-store"}});

  const Front front(routes, tokens, limits);
  // A request with no body is answered before the library's own routing, which matches by regular expression.
  server->set_pre_routing_handler([&](const httplib::Request& request, httplib::Response& response) {
    // Or the library would take the connection's next request for the body of a DELETE or a bare POST.
    if (!request.has_header("Content-Length") && !request.has_header("Transfer-Encoding"))
      const_cast<httplib::Request&>(request).set_header("Content-Length", "0");
    if (one_of(request.method, {"POST", "PUT", "PATCH"})) return httplib::Server::HandlerResponse::Unhandled;
    front.handle(request, response, nullptr);
    return httplib::Server::HandlerResponse::Handled;
  });
  const auto with_body = [&](const httplib::Request& request, httplib::Response& response,
                             const httplib::ContentReader& reader) { front.handle(request, response, &reader); };
  server->Post("[\\s\\S]*", with_body).Put("[\\s\\S]*", with_body).Patch("[\\s\\S]*", with_body);
  server->set_expect_100_continue_handler(
      [&](const httplib::Request& request, httplib::Response& response) { return front.consider(request, response); });

  const int port = bind_listener(*server, listener);
  if (port < 0)
    throw Error("cannot listen on {} port {}", listener.host, listener.port)
        .hint("something else may have the port; choose another with --port");
  const std::jthread accepting([&] { server->listen_after_bind(); });
  server->wait_until_ready();
  listening(std::format("{}://{}:{}", secure ? "https" : "http",
                        listener.host.contains(':') ? "[" + listener.host + "]" : listener.host, port));
  try {
    while (true) net::pause(std::chrono::seconds(1));
  } catch (const Interrupted&) {
    server->stop();
  }
}

}  // namespace envship::server
