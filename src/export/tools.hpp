// Settings for tools that submit by themselves. Each has a file in this folder, and a row in the table of tools.cpp.
#pragma once

#include "base/json.hpp"
#include "config/config.hpp"

namespace envship::exports {

struct Rendered {
  Json data;
  std::string text;  ///< Ready to paste.
};

struct Tool {
  config::Implied implied;
  /// Builds and publishes as `submit` would, and gives the settings in the tool's own form.
  Rendered (*settings)(const config::Config&) = nullptr;
};

[[nodiscard]] Strings tool_names();
[[nodiscard]] const Tool& tool_named(const std::string& name);

Rendered for_airflow(const config::Config& config);
Rendered for_dataproc(const config::Config& config);
Rendered for_dcos(const config::Config& config);
Rendered for_emr(const config::Config& config);
Rendered for_emr_serverless(const config::Config& config);
Rendered for_glue(const config::Config& config);
Rendered for_livy(const config::Config& config);
Rendered for_running_session(const config::Config& config);
Rendered for_session(const config::Config& config);
Rendered for_spark_defaults(const config::Config& config);
Rendered for_spark_operator(const config::Config& config);
Rendered for_spark_submit(const config::Config& config);
Rendered for_sparkmagic(const config::Config& config);
Rendered for_zeppelin(const config::Config& config);

}  // namespace envship::exports
