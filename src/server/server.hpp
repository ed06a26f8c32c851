#pragma once

#include "server/http.hpp"
#include "server/site.hpp"

namespace envship::server {

/// Runs the team server until Ctrl-C. Runs that have started go on without it.
void serve(const Site& site, const Listener& listener, const Limits& limits,
           const std::function<void(const std::string&)>& listening);

}  // namespace envship::server
