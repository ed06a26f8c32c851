#pragma once

#include "cli/client.hpp"
#include "config/config.hpp"

namespace envship::cli {

/// `submit --server`: uploads the job's files as a temporary resource and job, runs it, and removes both.
class RemoteSubmit {
 public:
  void add_options(Subcommand& command, config::Flags& flags);
  [[nodiscard]] bool is_wanted(const config::Flags& flags);
  [[nodiscard]] Result submit(const config::Config& config);

 private:
  [[nodiscard]] Json upload_code(const config::Config& config);
  void build_environment(const config::Config& config);
  [[nodiscard]] Result run(const config::Config& config, const Json& job) const;
  std::string create(const std::string& kind, Json definition);
  void remove_created() const;

  Client client_;
  std::string name_;
  std::string environment_;
  std::string image_;
  std::string mirror_;
  bool hide_logs_ = false;
  bool here_ = false;
  Strings created_;
};

}  // namespace envship::cli
