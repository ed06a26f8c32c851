#pragma once

#include <nlohmann/json.hpp>

#include "base/version.hpp"

namespace envship {

using Json = nlohmann::json;

/// Serialises with U+FFFD for bytes that are not UTF-8, which file names and logs may hold.
[[nodiscard]] inline std::string to_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

inline void to_json(Json& json, const Version& version) { json = version.str(); }
inline void from_json(const Json& json, Version& version) { version = Version(json.get<std::string>()); }

}  // namespace envship

/// Maps a struct's fields to JSON keys of the same names. A missing key keeps the field's default.
#define ENVSHIP_JSON(...) NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(__VA_ARGS__)
