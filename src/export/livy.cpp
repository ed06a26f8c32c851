#include "export/render.hpp"

namespace envship::exports {

Rendered for_livy(const config::Config& config) {
  const spark::Submission submission = publish(config);
  return as_json(cluster::livy_body(submission));
}

}  // namespace envship::exports
