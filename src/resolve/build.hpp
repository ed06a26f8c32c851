#pragma once

#include "describe/source.hpp"
#include "installed/packed.hpp"
#include "project/project.hpp"
#include "resolve/request.hpp"

namespace envship::source {

struct Built {
  Environment environment;
  std::optional<Job> job;

  // What `envship lock` writes.
  Json wheels = Json::array();
  Strings conda_packages;
  std::map<std::string, std::string> declared_variables;
};

[[nodiscard]] Built build(const Origin& origin, const Request& request);
/// The same on top of an environment that is at hand.
[[nodiscard]] Built build(Environment base, const Origin& origin, const Request& request);
/// A bundle's environment as its manifest lists it: the packages have no `files`.
[[nodiscard]] Environment outline_of(const bundle::Manifest& manifest);

}  // namespace envship::source
