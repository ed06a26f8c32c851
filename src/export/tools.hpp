// Settings for tools that submit by themselves.
#pragma once

#include "pipeline/deliver.hpp"

namespace envship::steps {

struct Rendered {
  Json data;
  std::string text;  ///< Ready to paste.
};

[[nodiscard]] Strings platform_names();
/// Builds and publishes as `submit` would, and gives the settings in the platform's own form.
[[nodiscard]] Rendered settings_for(const std::string& name, Options options);

}  // namespace envship::steps
