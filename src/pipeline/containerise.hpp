#pragma once

#include "image/image.hpp"
#include "pipeline/build.hpp"

namespace envship::pipeline {

/// The job's folder is always at /app/mount. Where that is not the project's top, it is a link into the project.
[[nodiscard]] fs::path project_in_image(const project::Project& project);

/// Adds the environment and the project to the base image, and writes the result to `tag`.
[[nodiscard]] image::Pushed containerise(const config::Config& config, const Built& built, const std::string& tag);

}  // namespace envship::pipeline
