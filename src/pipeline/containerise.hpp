#pragma once

#include "image/image.hpp"
#include "pipeline/build.hpp"

namespace envship::pipeline {

/// Adds the environment and the project to the base image, and writes the result to `tag`.
[[nodiscard]] image::Pushed containerise(const config::Config& config, const Built& built, const std::string& tag);

}  // namespace envship::pipeline
