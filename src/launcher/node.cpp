#include "launcher/node.hpp"

#include <sys/utsname.h>

#include "base/machine.hpp"

namespace envship::launcher {

void require_suitable_node(const bundle::Manifest& manifest) {
  utsname node{};
  uname(&node);
  if (manifest.arch != node.machine) {
    throw Error("this environment is for {} processors, and the node {} is {}", manifest.arch, node.nodename,
                node.machine)
        .hint("build it with --target {}", node.machine);
  }
  const Version glibc = host_glibc();
  if (glibc.empty() && fs::exists(std::format("/lib/ld-musl-{}.so.1", manifest.arch))) {
    throw Error("this environment needs glibc {}, and the node {} has musl", manifest.glibc.str(), node.nodename)
        .hint("use an image that is not based on Alpine");
  }
  if (!glibc.empty() && glibc < manifest.glibc) {
    throw Error("this environment needs glibc {}, and the node {} has {}", manifest.glibc.str(), node.nodename,
                glibc.str())
        .hint("build it from requirements with --target {}-glibc{}", manifest.arch, glibc.str());
  }
}

}  // namespace envship::launcher
