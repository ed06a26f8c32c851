// A release has wheels for the Pythons of its day. On a later one it would be compiled, which seldom works.
#pragma once

#include "resolve/resolve.hpp"

namespace envship::resolve {

using Pythons = std::vector<Version>;

/// The first of the candidates for which the order's pins have wheels. A pin that has none for any of them is passed
/// over. It says so where that is not the very first.
[[nodiscard]] Version with_wheels_for_pins(Pythons candidates, const Order& order);

}  // namespace envship::resolve
