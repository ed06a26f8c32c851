#include <unistd.h>

#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "config/profile.hpp"
#include "server/server.hpp"

namespace envship::cli {
namespace {

struct ServeArguments {
  server::Listener listener;
  std::string port = "8080";
  std::string data = "envship-data";
  std::string cluster;
  std::string most_runs = "2";
  std::string upload_mb = "10000";
  bool behind_proxy = false;
};

std::uint64_t number(const std::string& text, std::string_view flag, std::uint64_t least, std::uint64_t most) {
  const auto value = to_number(text);
  if (!value || *value < least || *value > most) throw UsageError("{} takes a number from {} to {}", flag, least, most);
  return *value;
}

Result serve(ServeArguments arguments) {
  server::Listener& listener = arguments.listener;
  listener.port = static_cast<int>(number(arguments.port, "--port", 0, 65535));
  const bool loopback = one_of(listener.host, {"localhost", "::1"}) ||
                        (listener.host.starts_with("127.") && Version(listener.host).str() == listener.host);
  if (!loopback && listener.certificate.empty() && !arguments.behind_proxy) {
    throw Error("on {} tokens would cross the network unencrypted", listener.host)
        .hint("give --tls-cert and --tls-key, or --behind-proxy if a proxy provides TLS");
  }
  // So that a wrong name fails now, and not with the first run.
  std::ignore = with_profile({.profile = arguments.cluster}, config::Surroundings::of_process());
  server::Site site{.data = full_path(arguments.data),
                    .settings_folder = fs::current_path(),
                    .most_runs = static_cast<int>(number(arguments.most_runs, "--max-runs", 1, 10'000))};
  if (!arguments.cluster.empty()) site.cluster_arguments = {"--cluster=" + arguments.cluster};
  const server::Limits limits{.upload = number(arguments.upload_mb, "--max-upload-mb", 1, 10'000'000) * 1'000'000};
  server::serve(site, listener, limits, [](const std::string& url) {
    to_stream(STDOUT_FILENO)((wants_json() ? to_text({{"url", url}}) : url) + "\n");
  });
  return {};
}

}  // namespace

void add_serve(const Subcommand& envship) {
  const auto arguments = std::make_shared<ServeArguments>();
  envship.add("serve", "Run the team server")
      .option("--data FOLDER", arguments->data, "Where it keeps everything; by default ./envship-data")
      .option("--port NUMBER", arguments->port, "By default 8080; 0 takes any free one")
      .option("--host ADDRESS", arguments->listener.host, "By default 127.0.0.1; another needs TLS or --behind-proxy")
      .option("--tls-cert FILE", arguments->listener.certificate, "A PEM certificate")
      .option("--tls-key FILE", arguments->listener.key, "Its key")
      .flag("--behind-proxy", arguments->behind_proxy,
            "Allow plain HTTP on another address, since a proxy provides TLS")
      .option("--cluster NAME", arguments->cluster, "The profile to run jobs on; by default Spark on this machine")
      .option("--max-runs COUNT", arguments->most_runs, "Further runs wait in the queue; by default 2")
      .option("--max-upload-mb SIZE", arguments->upload_mb, "The largest file or expanded archive; by default 10000")
      .runs([=] { return serve(*arguments); });
}

void add_token(const Subcommand& envship) {
  struct Token {
    Client client;
    std::string user;
    std::string id;
    bool read_only = false;
  };
  const auto token = std::make_shared<Token>();
  const Subcommand command = envship.add("token", "Make and revoke the server's tokens");
  token->client
      .add_options(command.add("create", "Make a token, and print it")
                       .option("--name USER", token->user, "Whose it is")
                       .flag("--read-only", token->read_only, "It can look, but not change or run"))
      .runs([=] {
        const Json made = token->client.call("POST", "tokens", {{"user", token->user}, {"readOnly", token->read_only}});
        return Result{made, made.value("token", "") + "\n"};
      });
  token->client.add_options(command.add("list", "List the tokens").heading("Options")).runs([=] {
    return shown(token->client.call("GET", "tokens").at("tokens"));
  });
  token->client
      .add_options(command.add("revoke", "Revoke a token").option("--id ID", token->id, "As `token list` shows it"))
      .runs([=] { return Result{token->client.call("DELETE", "tokens/" + required(token->id, "--id"))}; });
}

}  // namespace envship::cli
