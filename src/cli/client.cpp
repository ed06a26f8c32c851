#include "cli/client.hpp"

#include <random>

#include "config/profile.hpp"

namespace envship::cli {
namespace {

Error refusal_in(const net::Response& response) {
  Error error("the server refused: {}", response.json().value("message", response.summary()));
  return response.status == 401 ? std::move(error).hint("set ENVSHIP_TOKEN, or give --token-file") : error;
}

}  // namespace

Subcommand& Client::add_options(Subcommand& command) {
  return command.heading("Server")
      .option("--server,--vcluster-endpoint URL", server, "The team server; by default ENVSHIP_SERVER")
      .option("--token-file,--auth-pass-file FILE", token_file_,
              "A file with the token; by default it is in ENVSHIP_TOKEN")
      .option("--tls-ca-certs FILE", certificate_file_, "The authority of the server's certificate")
      .flag("--tls-insecure", insecure_, "Do not verify the server's certificate")
      .option("--user NAME", ignored_, "");
}

net::Request Client::addressed(net::Request request) const {
  const std::string url = config::server_to_ask(server, config::Surroundings::of_process());
  if (url.empty()) throw UsageError(Error("no server was named").hint("give --server URL, or set ENVSHIP_SERVER"));
  if (!url.contains("://"))
    throw UsageError(Error("the server `{}` is not a URL", url).hint("start it with https:// or http://"));
  const std::string base = cut(trim(url, "/"), "/dex/api/v1").first;
  const std::string token =
      token_file_.empty()
          ? variable("ENVSHIP_TOKEN").or_else([] { return variable("ENVSHIP_ADMIN_TOKEN"); }).value_or("")
          : read_file(token_file_);
  request.url = base + "/dex/api/v1/" + request.url;
  request.headers.push_back(std::format("Authorization: Bearer {}", trim(token)));
  request.tls = {.authority = certificate_file_.empty() ? "" : read_file(certificate_file_), .verify = !insecure_};
  return request;
}

net::Response Client::send(net::Request request) const {
  if (request.method == "POST") request.attempts = 1;
  net::Response response = net::send(addressed(request));
  if (response.ok()) return response;
  // A proxy answers so while the server behind it restarts.
  if (request.method == "GET" && response.status >= 502 && response.busy())
    throw net::Unreachable("the server answers {}", response.summary());
  throw refusal_in(response);
}

Json Client::call(const std::string& method, const std::string& path, const Json& body) const {
  return send({.method = method,
               .url = path,
               .headers = {"Content-Type: application/json"},
               .body = body.is_null() ? "" : to_text(body)})
      .json();
}

void Client::upload(const std::string& path, const fs::path& file) const {
  const Fd content(file);
  std::ignore = send({.method = "PUT",
                      .url = path,
                      .headers = {"Content-Type: application/octet-stream"},
                      .upload = {&content, 0, content.size()}});
}

void Client::download(const std::string& path, const Fd& to) const {
  std::ignore = send({.url = path, .download = &to});
}

Json Client::list(const std::string& path, const std::string& key, const Strings& filters) const {
  Json all = Json::array();
  for (bool more = true; more;) {
    const Json page = call(
        "GET", std::format("{}?limit=1000&offset={}&filter={}", path, all.size(), net::escape(join(filters, " AND "))));
    all.insert(all.end(), page.at(key).begin(), page.at(key).end());
    more = page.at("meta").at("hasNext");
  }
  return all;
}

void Client::read_log(const std::string& path, std::uint64_t& offset, const Sink& sink) const {
  const Sink counting = [&](std::string_view bytes) {
    offset += bytes.size();
    sink(bytes);
  };
  std::ignore = send({.url = std::format("{}offset={}", path, offset), .stream = counting, .attempts = 1});
}

std::string Client::start_run(const std::string& job_path, Json request) const {
  std::random_device chance;
  request["requestID"] = std::format("{:08x}{:08x}{:08x}", chance(), chance(), chance());
  const net::Response response = net::send(addressed({.method = "POST",
                                                      .url = job_path + "/run",
                                                      .headers = {"Content-Type: application/json"},
                                                      .body = to_text(request)}));
  // To a repeat, the server answers 409 with the id of the run that the first request started.
  if (!response.json().contains("id")) throw refusal_in(response);
  return to_text(response.json()["id"]);
}

Result shown(const Json& data) { return {data, to_text(data, 2) + "\n"}; }

std::string required(const std::string& value, std::string_view flag) {
  if (value.empty()) throw UsageError("{} is required", flag);
  return net::escape(value);
}

}  // namespace envship::cli
