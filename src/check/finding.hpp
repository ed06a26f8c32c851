#pragma once

#include <vector>

#include "base/json.hpp"

namespace envship::check {

enum class Severity : std::uint8_t {
  error,    ///< Certain to fail.
  warning,  ///< Fails on some nodes, or on some path through the job.
  note,     ///< Something that the nodes must provide if the job uses it.
};
NLOHMANN_JSON_SERIALIZE_ENUM(Severity,
                             {{Severity::error, "error"}, {Severity::warning, "warning"}, {Severity::note, "note"}})

struct Finding {
  Severity severity = Severity::error;
  std::string file;
  std::string message;
  std::string fix;
};
ENVSHIP_JSON(Finding, severity, file, message, fix)

using Findings = std::vector<Finding>;

}  // namespace envship::check
