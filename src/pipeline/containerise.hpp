#pragma once

#include "config/config.hpp"
#include "image/image.hpp"
#include "resolve/build.hpp"

namespace envship::steps {

/// Adds the environment and the job to `base`, and writes the image to `tag`.
image::Pushed containerise(const Context& context, const source::Built& built, const std::string& base,
                           const std::string& tag, output::Statistics& statistics);

}  // namespace envship::steps
