#include "cli/commands.hpp"
#include "pipeline/build.hpp"

namespace envship::cli {
namespace {

Result run_checks(const steps::Options& options) {
  steps::Context context(options);
  const steps::Prepared prepared(context, choose_origin(context), true, true);
  const check::Findings findings = check_prepared(context, prepared);
  const auto count = [&](check::Severity severity) {
    return std::ranges::count(findings, severity, &check::Finding::severity);
  };
  Result result{.data = {{"findings", findings}, {"ok", count(check::Severity::error) == 0}},
                .status = count(check::Severity::error) == 0 ? 0 : 1};
  for (const check::Finding& finding : findings) {
    result.text += std::format("{}: {} {}\n  fix: {}\n", Json(finding.severity).get<std::string>(), finding.file,
                               finding.message, finding.fix);
  }
  result.text += std::format("{} and {}, for Spark {} on {}\n", count_of(count(check::Severity::error), "error"),
                             count_of(count(check::Severity::warning), "warning"), context.spark_version.str(),
                             context.target.str());
  return result;
}

}  // namespace

void add_check(const Subcommand& envship) {
  const auto options = std::make_shared<steps::Options>();
  envship.add("check", "Find what would fail on the cluster")
      .environment_options(*options)
      .option("--include PATH", options->include, "Ship this file or folder of the job's folder too")
      .spark_arguments(options->submission, "[JOB]")
      .runs([=] { return run_checks(*options); });
}

}  // namespace envship::cli
