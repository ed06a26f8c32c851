#pragma once

#include "base/text.hpp"

namespace envship::resolve {

/// Those of `versions` that meet a requirement such as "urllib3<2", by PEP 440. No index is asked.
[[nodiscard]] Strings versions_meeting(const std::string& requirement, const Strings& versions);

}  // namespace envship::resolve
