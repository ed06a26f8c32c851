#pragma once

#include "cluster/backend.hpp"

namespace envship::cluster {

/// The first half of a plan: where each file goes on the backend's route. The submission names the job and the user's
/// own files as the cluster will see them, and has none of envship's settings yet.
[[nodiscard]] Plan place(const Backend& backend, const config::Config& config, const Shipment& shipment);

}  // namespace envship::cluster
