// What every command shares. Only this file's implementation includes the argument parser, which is slow to compile.
#pragma once

#include <functional>
#include <memory>

#include "base/json.hpp"
#include "cli/console.hpp"
#include "cluster/run.hpp"
#include "config/flags.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace envship::cli {

/// What a command has to say on stdout, in both forms.
struct Result {
  Json data = Json::object();
  std::string text;
  int status = 0;
};

/// A fault in the command line. The exit status is 2.
struct UsageError : Error {
  using Error::Error;
  explicit UsageError(Error error) : Error(std::move(error)) {}
};

[[nodiscard]] bool wants_json();
/// A command's result is printed for it. This is for one that answers before it has ended.
void print(Result result);
/// Where a job's output is shown. With --json, stdout is for the result alone.
[[nodiscard]] cluster::Output job_screen();

class Subcommand {
 public:
  explicit Subcommand(CLI::App* app) : app_(app) {}

  [[nodiscard]] Subcommand add(const std::string& name, const std::string& summary) const;
  [[nodiscard]] std::string name() const;
  /// Later options are listed under this heading.
  Subcommand& heading(std::string text);
  Subcommand& flag(const std::string& names, bool& value, const std::string& help);
  /// `names` ends with the value's name in the help, after a space. Without help, the option is not listed.
  Subcommand& option(const std::string& names, std::string& value, const std::string& help);
  Subcommand& option(const std::string& names, Strings& values, const std::string& help);
  Subcommand& option(const std::string& names, const std::function<void(const std::string&)>& take,
                     const std::string& help);
  /// Unknown flags, the job and its arguments go to `submission`.
  Subcommand& spark_arguments(spark::Submission& submission, const std::string& usage);
  /// All that follows "--" goes to `words`.
  Subcommand& trailing_command(Strings& words);
  void runs(std::function<Result()> action);

  // Options that several commands take.
  Subcommand& entry_options(config::Flags& flags);
  Subcommand& release_option(config::Flags& flags);
  Subcommand& store_options(config::Flags& flags);
  Subcommand& project_options(config::Flags& flags);
  Subcommand& environment_options(config::Flags& flags);
  Subcommand& cluster_options(config::Flags& flags);

 private:
  CLI::App* app_;
  std::string heading_ = "Options";
};

/// Parses the arguments, runs the command that they name, prints its result or its error, and returns the status.
[[nodiscard]] int run_command_line(Strings arguments, const std::function<void(const Subcommand&)>& add_commands);

/// Every command's path, such as "store gc", with its options.
[[nodiscard]] std::map<std::string, Strings> command_words();

}  // namespace envship::cli
