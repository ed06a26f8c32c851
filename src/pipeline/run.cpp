#include "pipeline/run.hpp"

#include <mutex>

#include "base/hash.hpp"
#include "base/report.hpp"
#include "cache/cache.hpp"
#include "check/check.hpp"

namespace envship::pipeline {
namespace {

/// The end of a job's output, from both streams.
class Tail {
 public:
  [[nodiscard]] Sink before(const Sink& sink) {
    if (!sink) return sink;
    return [this, sink](std::string_view bytes) {
      const std::scoped_lock lock(mutex_);
      if (text_.size() > 2 * kept) text_.erase(0, kept);
      text_ += bytes;
      sink(bytes);
    };
  }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  static constexpr std::size_t kept = 1 << 18;
  std::mutex mutex_;
  std::string text_;
};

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

int run(const cluster::Backend& backend, const cluster::Plan& plan, const cluster::Output& output,
        const std::optional<project::Place>& project) {
  cache::finish_building();
  Tail tail;
  const int status = report::timed(
      "run", [&] { return follow(*backend.start(plan), {tail.before(output.out), tail.before(output.err)}); });
  if (status == 0 || status == cluster::interrupted_status) return status;
  discard_damaged_layer(tail.text());
  if (const auto finding = check::diagnose(tail.text(), project)) report::error(finding->message, finding->fix);
  return status;
}

}  // namespace envship::pipeline
