#include "runs/visit.hpp"

#include <csignal>

#include "base/machine.hpp"
#include "base/report.hpp"
#include "runs/journal.hpp"

namespace envship::runs {
namespace {

using namespace std::chrono_literals;

bool needs_keeper(const RunFolder& run) { return !run.keeper() && run.read().can_be_reopened(); }

/// Returns once the new keeper has the run, or has gone again.
void start_keeper(const RunFolder& run) {
  const auto before = fs::last_write_time(run.record_file());
  start_detached({.arguments = {fs::read_symlink("/proc/self/exe"), "run", "keep", "--id", run.id()}},
                 run.stderr_log());
  for (auto waited = 0ms; waited < 10s && fs::last_write_time(run.record_file()) == before; waited += 10ms)
    net::pause(10ms);
}

Error why_unknown(const Record& record) {
  if (!record.explanation.cause.empty())
    return Error("{}", record.explanation.cause).hint("{}", record.explanation.fix);
  return Error("the process that followed run {} was lost, as happens when the machine restarts", record.id)
      .hint("`envship run logs --id {}` shows how far it came", record.id);
}

Record wait_for_keeper(const RunFolder& run, const std::function<void()>& meanwhile) {
  for (;; net::pause(50ms)) {
    // In this order, since the keeper writes its last word before it goes.
    const bool is_kept = run.keeper().has_value();
    Record record = run.read();
    meanwhile();
    if (record.has_ended() || !is_kept) return record;
  }
}

}  // namespace

std::string state_of(const RunFolder& run, const Record& record) {
  if (record.has_ended()) return record.outcome;
  if (run.keeper()) return record.is_accepted() ? "running" : "starting";
  const Record last = run.read();
  return last.has_ended() ? last.outcome : "unknown";
}

void revive(const std::vector<RunFolder>& runs) {
  const auto lost = runs | std::views::filter(needs_keeper) | std::ranges::to<std::vector>();
  for (const RunFolder& run : lost) start_keeper(run);
  const auto is_kept = [](const RunFolder& run) { return run.keeper().has_value(); };
  for (auto waited = 0ms; waited < 1500ms && std::ranges::any_of(lost, is_kept); waited += 20ms) net::pause(20ms);
}

Record wait_for_end(const RunFolder& run, const std::function<void()>& meanwhile) {
  for (;;) {
    if (needs_keeper(run)) start_keeper(run);
    Record record = wait_for_keeper(run, meanwhile);
    if (record.has_ended()) return record;
    if (record.was_given_up() || !record.can_be_reopened()) throw why_unknown(record);
  }
}

Record stop(const RunFolder& run) {
  if (needs_keeper(run)) start_keeper(run);
  const auto keeper = run.keeper();
  Record record = run.read();
  if (record.has_ended()) return record;
  if (keeper) {
    if (record.host != host_name() || *keeper <= 0)
      throw Error("a process on {} follows run {}", record.host, record.id).hint("stop it from there");
    kill(*keeper, SIGTERM);
    record = wait_for_keeper(run, [] {});
  }
  if (record.has_ended()) return record;
  if (record.can_be_reopened()) throw why_unknown(record);
  report::warn(
      std::format("run {} cannot be found on its cluster, so nothing was stopped; its record is closed", record.id));
  Journal journal(run, run.try_to_keep());
  journal.end("unknown", 1, record.explanation);
  return journal.record();
}

}  // namespace envship::runs
