#include "export/render.hpp"

namespace envship::exports {

Rendered for_airflow(const config::Config& config) {
  const spark::Submission submission = publish(config);
  const Json arguments{{"task_id", name_of_job(config)},
                       {"application", job_or_blank(submission)},
                       {"application_args", submission.job_arguments},
                       {"deploy_mode", submission.get("spark.submit.deployMode", "client")},
                       {"conf", conf_of(submission)}};
  std::string text = "SparkSubmitOperator(\n";
  for (const auto& [name, value] : arguments.items())
    text += std::format("    {}={},\n", name, replace_all(to_text(value, 4), "\n", "\n    "));
  return {arguments, text + ")\n"};
}

}  // namespace envship::exports
