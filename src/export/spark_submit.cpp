#include "export/render.hpp"

namespace envship::exports {

Rendered for_spark_submit(const config::Config& config) {
  const spark::Submission submission = publish(config);
  Strings words = submission.flags();
  if (!submission.job.empty()) words = with_job(words, submission);
  return {{{"arguments", words}, {"conf", submission.properties(false)}}, shell_line(words) + "\n"};
}

}  // namespace envship::exports
