#include "cluster/driver_link.hpp"

#include <sys/file.h>
#include <unistd.h>

namespace envship::cluster {

DriverLink::DriverLink(const fs::path& link, const fs::path& launcher) : users_(launcher), link_(full_path(link)) {
  users_.lock(LOCK_SH);
  // It may be there already. In a folder that is read-only, the few jobs that need it fail with Spark's own error.
  std::ignore = symlink(launcher.c_str(), link_.c_str());
}

DriverLink::~DriverLink() {
  if (flock(users_.get(), LOCK_EX | LOCK_NB) == 0) unlink(link_.c_str());
}

}  // namespace envship::cluster
