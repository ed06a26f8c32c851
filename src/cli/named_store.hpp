#pragma once

#include "cli/command.hpp"
#include "pipeline/stores.hpp"

namespace envship::cli {

/// For a command that has no use without one.
[[nodiscard]] inline store::Store& store_of(pipeline::Stores& stores) {
  if (!stores.has_named()) throw UsageError(Error("no store was named").hint("give --store or --cluster"));
  return stores.open_named();
}

}  // namespace envship::cli
