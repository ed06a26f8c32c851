#include "base/environ.hpp"

#include <unistd.h>

#include "base/text.hpp"

namespace envship {

Environ Environ::of_process() {
  Map variables;
  for (char** entry = environ; *entry != nullptr; ++entry) variables.insert(cut(*entry, "="));
  return Environ(std::move(variables));
}

std::optional<std::string> Environ::get(const std::string& name) const {
  const auto found = variables_->find(name);
  if (found == variables_->end() || found->second.empty()) return std::nullopt;
  return found->second;
}

}  // namespace envship
