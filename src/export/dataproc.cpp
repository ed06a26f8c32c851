#include "export/render.hpp"

namespace envship::exports {

Rendered for_dataproc(const config::Config& config) {
  const spark::Submission submission = publish(config);
  // gcloud splits on commas unless the value opens with another separator between carets.
  std::string properties = "--properties=^|^spark.submit.deployMode=cluster";
  for (const auto& [key, value] : conf_of(submission)) properties += std::format("|{}={}", key, value);
  Strings words{"gcloud", "dataproc", "jobs", "submit", "pyspark", job_or_blank(submission), properties};
  if (!submission.job_arguments.empty()) words.emplace_back("--");
  words.append_range(submission.job_arguments);
  return as_line(words);
}

}  // namespace envship::exports
