#include "environment/platform.hpp"

#include "base/machine.hpp"

namespace envship {

const Platform& Platform::host() {
  static const Platform host{host_arch(), host_glibc()};
  return host;
}

}  // namespace envship
