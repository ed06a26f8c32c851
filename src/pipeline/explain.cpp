#include "pipeline/explain.hpp"

#include "base/hash.hpp"
#include "base/report.hpp"
#include "cache/cache.hpp"
#include "check/check.hpp"
#include "runs/traceback.hpp"

namespace envship::pipeline {
namespace {

/// A cached layer is not read on its way to Spark, so a node is the first to find damage. Its output is the only word
/// that comes back from there.
void discard_damaged_layer(const std::string& output) {
  const std::size_t end = output.rfind(".layer is damaged");
  if (end == std::string::npos || end < 64) return;
  const std::string name = output.substr(end - 64, 64);
  if (is_sha256_hex(name) && cache::discard(cache::item(name + ".layer")))
    report::note("That layer will be made again; submit once more");
}

}  // namespace

runs::Explanation explain(int status, const LastOutput& output, const fs::path& checkout,
                          const std::optional<project::Place>& project) {
  if (status == 0 || status == cluster::interrupted_status) return {};
  const std::string both = output.err + "\n" + output.out;
  discard_damaged_layer(both);
  runs::Explanation explanation;
  // Python ends with 1 for an exception. With any other status, a traceback is of one that the job has dealt with.
  // Spark sends all that a driver prints to stdout, so that comes last here.
  if (status == 1) explanation.traceback = runs::last_traceback(both, checkout);
  if (const auto finding = check::diagnose(both, project)) {
    explanation.cause = fit_for_screen(finding->message);
    explanation.fix = fit_for_screen(finding->fix);
  }
  return explanation;
}

void show(const runs::Explanation& explanation, const Sink& err) {
  if (!explanation.traceback.empty()) err("\n" + explanation.traceback);
  if (!explanation.cause.empty()) report::error(explanation.cause, explanation.fix);
}

}  // namespace envship::pipeline
