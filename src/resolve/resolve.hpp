// A description becomes an environment in two steps. Between them there is an interpreter to read the job's code with,
// and what that code uses decides some of the packages.
#pragma once

#include "describe/lock.hpp"
#include "describe/source.hpp"
#include "environment/environment.hpp"
#include "resolve/request.hpp"

namespace envship::resolve {

struct Order {
  describe::Source source;
  describe::Description description;
  Request request;
  std::optional<describe::Description> file;  ///< That a lock stands for, without what the command line adds.
};

/// Reads the source. Where it is a lock whose conda packages are behind its file, the order is for that file.
[[nodiscard]] Order order_from(const describe::Source& source, Request request);

struct Resolved {
  Environment environment;
  describe::Lock lock;
};

/// The interpreter, with whatever the source has installed already or asks of conda.
[[nodiscard]] Resolved obtain_base(const Order& order);
/// The same from an environment that is at hand. It is taken as it is, so the request can only agree with it.
[[nodiscard]] Resolved adopt(Environment existing, const Order& order);

/// What reading the job's code has shown.
struct JobNeeds {
  bool arrow = false;
  Strings tools;  ///< What is to be run in the environment, and is no part of what would be shipped.
};

/// Adds the wheels, and takes out what is not to be shipped.
[[nodiscard]] Resolved add_packages(Resolved base, Order order, const JobNeeds& job);

}  // namespace envship::resolve
