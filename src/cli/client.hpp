#pragma once

#include "cli/command.hpp"
#include "net/http.hpp"

namespace envship::cli {

/// The team server, as the commands see it. Paths are relative to its API.
class Client {
 public:
  std::string server;

  /// --server, and the flags of `cde` that say the same.
  Subcommand& add_options(Subcommand& command);

  Json call(const std::string& method, const std::string& path,
            const Json& body = {}) const;  // NOLINT(modernize-use-nodiscard)
  void upload(const std::string& path, const fs::path& file) const;
  void download(const std::string& path, const Fd& to) const;
  /// Every page of a listing, as a bare array.
  [[nodiscard]] Json list(const std::string& path, const std::string& key, const Strings& filters) const;

  /// Sends what a log has beyond `offset` to the sink, and moves the offset.
  void read_log(const std::string& path, std::uint64_t& offset, const Sink& sink) const;
  /// Starts a run of a job, and returns its id. However often the request has to be sent, it starts only one.
  [[nodiscard]] std::string start_run(const std::string& job_path, Json request) const;

 private:
  [[nodiscard]] net::Request addressed(net::Request request) const;
  [[nodiscard]] net::Response send(net::Request request) const;

  std::string token_file_;
  std::string certificate_file_;
  std::string ignored_;
  bool insecure_ = false;
};

/// As `cde` prints it: JSON either way.
[[nodiscard]] Result shown(const Json& data);
/// The value of a flag that must be given, fit for an address.
[[nodiscard]] std::string required(const std::string& value, std::string_view flag);

}  // namespace envship::cli
