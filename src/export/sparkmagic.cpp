#include "export/render.hpp"

namespace envship::exports {

Rendered for_sparkmagic(const config::Config& config) {
  const spark::Submission submission = publish(config);
  const Json body{{"conf", cluster::livy_body(submission).at("conf")}};
  return {body, "%%configure -f\n" + to_text(body, 2) + "\n"};
}

}  // namespace envship::exports
