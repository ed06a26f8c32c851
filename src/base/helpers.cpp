#include "base/helpers.hpp"

namespace envship {

const fs::path& own_executable() {
  static const fs::path path = fs::canonical("/proc/self/exe");
  return path;
}

fs::path helper(std::string_view name) {
  const fs::path path = own_executable().parent_path().parent_path() / "lib/envship" / name;
  if (!fs::exists(path)) throw Error("{} is missing from this installation", path).hint("install envship again");
  return path;
}

fs::path launcher_for(std::string_view arch) { return helper(std::format("bin/launcher-{}", arch)); }

}  // namespace envship
