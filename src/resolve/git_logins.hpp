#pragma once

#include "base/process.hpp"

namespace envship::resolve {

/// uv hands a repository's address to git as an argument, which any user can read. This returns the text with no login
/// in such an address, and gives git each login as a header, through a variable.
[[nodiscard]] std::string move_git_logins(std::string text, Variables& to);

}  // namespace envship::resolve
