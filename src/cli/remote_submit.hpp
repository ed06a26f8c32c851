#pragma once

#include "cli/client.hpp"

namespace envship::cli {

/// `submit --server`: uploads the job's files as a temporary resource and job, runs it, and removes both.
class RemoteSubmit {
 public:
  void add_options(Subcommand& command, steps::Options& options);
  [[nodiscard]] bool is_wanted(steps::Options& options);
  [[nodiscard]] Result submit(const steps::Options& options);

 private:
  [[nodiscard]] Json upload_code(const steps::Options& options);
  void build_environment(const steps::Options& options);
  [[nodiscard]] Result run(const Json& job) const;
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
