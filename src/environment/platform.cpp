#include "environment/platform.hpp"

#include <gnu/libc-version.h>

#include "base/machine.hpp"

namespace envship {

const Platform& Platform::host() {
  static const Platform host{host_arch(), Version(gnu_get_libc_version())};
  return host;
}

}  // namespace envship
