#pragma once

#include "describe/source.hpp"

namespace envship::describe {

/// The versions of pyspark that a project was written for, such as "==3.5.5". Empty where it does not say.
[[nodiscard]] std::string pyspark_pin(const Source& source, const Choices& choices);

}  // namespace envship::describe
