#pragma once

#include "store/store.hpp"

namespace envship::store {

/// Removes the environments that nobody has published or submitted for `age` and that have no pin or tag, then whatever
/// only they used.
std::vector<Object> collect_garbage(Store& store, std::chrono::seconds age, const Strings& keep, bool dry_run);

}  // namespace envship::store
