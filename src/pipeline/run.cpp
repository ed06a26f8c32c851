#include "pipeline/run.hpp"

#include <mutex>

#include "base/report.hpp"
#include "cache/cache.hpp"
#include "cluster/backends.hpp"
#include "pipeline/explain.hpp"
#include "runs/chatter.hpp"

namespace envship::pipeline {
namespace {

using Fate = cluster::RunError::Fate;

/// The end of what has gone through some sinks.
class Tail {
 public:
  [[nodiscard]] Sink before(const Sink& sink) {
    if (!sink) return sink;
    return [this, sink](std::string_view bytes) {
      const std::scoped_lock lock(mutex_);
      if (text_.size() > 2 * explained_bytes) text_.erase(0, explained_bytes);
      text_ += bytes;
      sink(bytes);
    };
  }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::mutex mutex_;
  std::string text_;
};

std::string outcome_for(int status) {
  if (status == cluster::interrupted_status) return "killed";
  return status == 0 ? "succeeded" : "failed";
}

/// Where the job may be running, the error also says how to come back to it.
[[noreturn]] void record_and_throw(runs::Journal& journal, const Error& error, Fate fate) {
  const runs::Record record = journal.record();
  runs::Explanation why{.cause = fit_for_screen(error.what()), .fix = fit_for_screen(error.hint())};
  if (fate != Fate::may_be_running) {
    journal.end(fate == Fate::failed ? "failed" : "unknown", 1, why);
    throw cluster::RunError(fate, error);
  }
  why.fix += why.fix.empty() ? "" : "\n";
  why.fix += record.can_be_reopened()
                 ? std::format("`envship run wait --id {}` comes back to it", record.id)
                 : std::format("after that, `envship run kill --id {}` closes its record", record.id);
  journal.give_up(why);
  throw cluster::RunError(fate, Error("{}", why.cause).hint("{}", why.fix));
}

/// Whatever keeps `follow` from giving a status is written down.
int recording_errors(runs::Journal& journal, const std::function<int()>& follow) {
  const auto likely_fate = [&] {
    const runs::Record record = journal.record();
    return record.is_accepted() && record.can_be_reopened() ? Fate::may_be_running : Fate::failed;
  };
  try {
    return follow();
  } catch (const cluster::RunError& error) {
    record_and_throw(journal, error, error.fate);
  } catch (const Error& error) {
    record_and_throw(journal, error, likely_fate());
  } catch (const Interrupted&) {
    record_and_throw(
        journal,
        Error("interrupted before the cluster had answered").hint("the job may be running, so look for it there"),
        Fate::may_be_running);
  } catch (const std::exception& error) {
    record_and_throw(journal, Error("{}", error.what()), likely_fate());
  }
}

}  // namespace

int run(const cluster::Backend& backend, const cluster::Plan& plan, const cluster::Output& screen,
        const RunOptions& options) {
  cache::finish_building();
  Tail out;
  Tail err;
  Tail on_screen;
  runs::ChatterFilter filter(on_screen.before(screen.err));
  const Sink filtered = [&](std::string_view bytes) { filter.take(bytes); };
  cluster::Output output{.out = out.before(on_screen.before(screen.out)),
                         .err = err.before(options.hides_chatter ? filtered : on_screen.before(screen.err)),
                         .bookmark = screen.bookmark};
  if (options.journal != nullptr) output = options.journal->before(output);

  const auto start_and_follow = [&] {
    return report::timed("run", [&] { return follow(*backend.start(plan), output); });
  };
  const int status =
      options.journal != nullptr ? recording_errors(*options.journal, start_and_follow) : start_and_follow();
  filter.finish();

  const fs::path checkout = options.project ? options.project->top : fs::path();
  runs::Explanation explanation = explain(status, {out.text(), err.text()}, checkout, options.project);
  if (!options.is_in_checkout)
    explanation.traceback = replace_all(explanation.traceback, std::format("File \"{}/", checkout), "File \"");
  if (options.journal != nullptr) options.journal->end(outcome_for(status), status, explanation);
  if (on_screen.text().ends_with(explanation.traceback)) explanation.traceback.clear();
  show(explanation, screen.err);
  return status;
}

void resume(const runs::RunFolder& folder, const Environ& variables) {
  Fd lock = folder.try_to_keep();
  if (!lock) return;
  runs::Journal journal(folder, std::move(lock));
  const runs::Record record = journal.record();
  if (!record.can_be_reopened()) return;
  const Sink nowhere = [](std::string_view) {};
  const int status = recording_errors(journal, [&] {
    return follow(*cluster::kind_of(record.master).reopen(record.bookmark.place, variables),
                  journal.before({nowhere, nowhere}));
  });
  const LastOutput output{runs::LogReader(folder.stdout_log()).last(explained_bytes),
                          runs::LogReader(folder.stderr_log()).last(explained_bytes)};
  journal.end(outcome_for(status), status, explain(status, output, record.checkout, std::nullopt));
}

}  // namespace envship::pipeline
