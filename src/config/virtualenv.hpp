#pragma once

#include "config/config.hpp"

namespace envship::config {

/// Takes the packages from the `spark.pyspark.virtualenv.*` settings of Hortonworks and EMR, with which every node
/// built an environment of its own as the job started.
[[nodiscard]] Config with_virtualenv_settings(Config config, const Lookups& lookups);

}  // namespace envship::config
