#include "launcher/variables.hpp"

#include <cstdlib>

namespace envship::launcher {

void set_variable(const std::string& name, const std::string& value) { setenv(name.c_str(), value.c_str(), 1); }

void extend_list(const std::string& name, const Strings& before, const Strings& after) {
  Strings folders;
  for (const Strings& part : {before, split(variable(name).value_or(""), ":"), after}) {
    for (const auto& folder : part) {
      if (!std::ranges::contains(folders, folder)) folders.push_back(folder);
    }
  }
  set_variable(name, join(folders, ":"));
}

}  // namespace envship::launcher
