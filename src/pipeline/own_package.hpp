#pragma once

#include "environment/environment.hpp"

namespace envship::pipeline {

/// Adds envship itself, so that a driver on any node can install packages, and gives SparkContext the methods for it.
void add_own_package(Environment& environment);

}  // namespace envship::pipeline
