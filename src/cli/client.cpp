#include "cli/client.hpp"

#include "config/profile.hpp"

namespace envship::cli {

Subcommand& Client::add_options(Subcommand& command) {
  return command.heading("Server")
      .option("--server,--vcluster-endpoint URL", server, "The team server; by default ENVSHIP_SERVER")
      .option("--token-file,--auth-pass-file FILE", token_file_,
              "A file with the token; by default it is in ENVSHIP_TOKEN")
      .option("--tls-ca-certs FILE", certificate_file_, "The authority of the server's certificate")
      .flag("--tls-insecure", insecure_, "Do not verify the server's certificate")
      .option("--user NAME", ignored_, "");
}

net::Response Client::send(net::Request request) const {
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
  if (request.method == "POST") request.attempts = 1;
  net::Response response = net::send(request);
  if (response.ok()) return response;
  Error error("the server refused: {}", response.json().value("message", response.summary()));
  if (response.status == 401) throw std::move(error).hint("set ENVSHIP_TOKEN, or give --token-file");
  throw Error(error);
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

bool Client::look_at_run(const std::string& run, const std::map<std::string, Sink>& logs,
                         std::map<std::string, std::uint64_t>& shown, Json& record) const {
  record = call("GET", "job-runs/" + run);
  for (const auto& [type, sink] : logs)
    read_log(std::format("job-runs/{}/logs?type={}&", run, net::escape(type)), shown[type], sink);
  return !one_of(record.value("status", ""), {"starting", "running"});
}

Json Client::follow(const std::string& run, const std::map<std::string, Sink>& logs) const {
  std::map<std::string, std::uint64_t> offsets;
  // A run outlives a restart of the server, so its follower waits one out.
  for (int failures = 0;; net::pause(poll_interval)) {
    try {
      if (Json record; look_at_run(run, logs, offsets, record)) return record;
      failures = 0;
    } catch (const net::Unreachable&) {
      if (++failures == 120) throw;
    }
  }
}

Result shown(const Json& data) { return {data, to_text(data, 2) + "\n"}; }

std::string required(const std::string& value, std::string_view flag) {
  if (value.empty()) throw UsageError("{} is required", flag);
  return net::escape(value);
}

}  // namespace envship::cli
