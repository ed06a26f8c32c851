// Apart from the other file functions, because glob would bring glibc's user database into the static launcher.
#include <glob.h>

#include <memory>

#include "base/file.hpp"

namespace envship {

std::vector<fs::path> expand_glob(const fs::path& pattern) {
  if (std::error_code unknown; fs::exists(pattern, unknown)) return {pattern};
  glob_t matches{};
  const std::unique_ptr<glob_t, decltype(&globfree)> owner(&matches, globfree);
  if (glob(pattern.c_str(), 0, nullptr, &matches) != 0) return {};
  return {matches.gl_pathv, matches.gl_pathv + matches.gl_pathc};
}

}  // namespace envship
