#pragma once

#include "resolve/resolve.hpp"

namespace envship::resolve {

/// Adds the Hugging Face models of the command line and of the lock, each as one package, laid out as that hub's
/// libraries keep their cache. They then load by name, with no network and no home.
void add_models(Resolved& resolved, const Order& order);

}  // namespace envship::resolve
