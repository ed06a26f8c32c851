#include "export/render.hpp"

namespace envship::exports {

Rendered for_emr_serverless(const config::Config& config) {
  const spark::Submission submission = publish(config, S3Scheme::s3, cluster::emr_serverless);
  return as_json({{"sparkSubmit",
                   {{"entryPoint", job_or_blank(submission)},
                    {"entryPointArguments", submission.job_arguments},
                    {"sparkSubmitParameters", shell_line(conf_flags(conf_of(submission)))}}}});
}

}  // namespace envship::exports
