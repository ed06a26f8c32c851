#pragma once

#include "resolve/uv.hpp"

namespace envship::resolve {

/// The locked packages, installed. Each is installed once for all projects, and only the missing ones go to uv.
[[nodiscard]] std::vector<Package> install_wheels(const describe::LockedPackages& locked, const Uv& uv,
                                                  const Interpreter& python);

}  // namespace envship::resolve
