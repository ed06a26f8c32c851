// How the values of --secret reach the launcher, which makes variables of them. They are in hex, since Spark trims a
// value and YARN passes it through a shell.
#pragma once

#include <map>

#include "base/secrets.hpp"

namespace envship::bundle {

using JobSecrets = std::map<std::string, Secret>;

/// One of these holds the text, or the name of a file that does.
inline constexpr const char* secrets_variable = "ENVSHIP_JOB_SECRETS";
inline constexpr const char* secrets_file_variable = "ENVSHIP_SECRETS_FILE";

[[nodiscard]] Secret encode_secrets(const JobSecrets& secrets);
[[nodiscard]] JobSecrets decode_secrets(std::string_view text);

}  // namespace envship::bundle
