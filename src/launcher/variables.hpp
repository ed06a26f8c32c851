// The variables that the interpreter will inherit.
#pragma once

#include "base/text.hpp"

namespace envship::launcher {

void set_variable(const std::string& name, const std::string& value);
/// Adds folders to a list such as PATH, without repeating any when a job starts the launcher again.
void extend_list(const std::string& name, const Strings& before, const Strings& after);

}  // namespace envship::launcher
