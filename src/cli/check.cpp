#include "base/report.hpp"
#include "cli/commands.hpp"
#include "pipeline/checks.hpp"
#include "pipeline/configure.hpp"

namespace envship::cli {
namespace {

Result run_checks(const config::Flags& flags) {
  const config::Config config = pipeline::configure(flags);
  pipeline::Stores stores(config);
  const pipeline::Release release =
      make_release(config, stores, pipeline::choose_source(config), {.needs_files = true});
  const check::Findings findings =
      report::timed("check", [&] { return findings_for(config, release, {.starts_here = true}); });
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
                             count_of(count(check::Severity::warning), "warning"), config.cluster.spark.str(),
                             config.target.platform.str());
  return result;
}

}  // namespace

void add_check(const Subcommand& envship) {
  const auto flags = std::make_shared<config::Flags>();
  envship.add("check", "Find what would fail on the cluster")
      .entry_options(*flags)
      .project_options(*flags)
      .environment_options(*flags)
      .spark_arguments(flags->submission, "[JOB]")
      .runs([=] { return run_checks(*flags); });
}

}  // namespace envship::cli
