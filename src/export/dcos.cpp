#include "export/render.hpp"

namespace envship::exports {

Rendered for_dcos(const config::Config& config) {
  const spark::Submission submission = publish(config);
  return as_line(
      {"dcos", "spark", "run", "--submit-args=" + shell_line(with_job(conf_flags(conf_of(submission)), submission))});
}

}  // namespace envship::exports
