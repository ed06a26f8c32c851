#include "export/render.hpp"

namespace envship::exports {

Rendered for_zeppelin(const config::Config& config) {
  const spark::Submission submission = publish(config);
  spark::Properties properties;
  for (const auto& [key, value] : cluster::livy_body(submission).at("conf").get<spark::Properties>())
    properties["livy." + key] = value;
  return {{{"properties", properties}}, "%livy.conf\n" + spark::format_properties(properties)};
}

}  // namespace envship::exports
