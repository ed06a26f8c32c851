// Facts about the machine that this process runs on.
#pragma once

#include <optional>
#include <string>

#include "base/error.hpp"
#include "base/version.hpp"

namespace envship {

[[nodiscard]] std::string host_arch();
/// Empty where there is none.
[[nodiscard]] Version host_glibc();
/// From the banner in a libc.so.6.
[[nodiscard]] Version glibc_version_in(std::string_view libc);
/// Where programs keep the user's settings.
[[nodiscard]] fs::path settings_folder();
/// Where programs keep what they must remember, and the user need not back up.
[[nodiscard]] fs::path state_folder();
[[nodiscard]] std::string host_name();
/// Who did something, for a record.
[[nodiscard]] std::string user_at_host();
/// The trust store, in Debian's, Red Hat's, SUSE's or Alpine's place.
[[nodiscard]] std::optional<fs::path> system_certificates();

}  // namespace envship
