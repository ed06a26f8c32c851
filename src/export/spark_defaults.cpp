#include "export/render.hpp"

namespace envship::exports {

Rendered for_spark_defaults(const config::Config& config) {
  const spark::Submission submission = publish(config);
  return {{{"conf", submission.properties(false)}}, spark::format_properties(submission.properties(false))};
}

}  // namespace envship::exports
