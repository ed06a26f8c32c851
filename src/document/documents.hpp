// Files that people write by hand.
#pragma once

#include "base/error.hpp"
#include "base/json.hpp"

namespace envship {

inline constexpr std::uint64_t largest_document = 32 << 20;

/// UTF-8, or what a byte-order mark says. PowerShell's `>` writes UTF-16.
[[nodiscard]] std::string read_text(const fs::path& path);

/// Errors name `origin` and the line. Dates become text.
[[nodiscard]] Json parse_toml(std::string_view text, std::string_view origin);
[[nodiscard]] Json read_toml(const fs::path& path);
[[nodiscard]] std::string to_toml(const Json& table);
[[nodiscard]] Json read_json(const fs::path& path);

/// Sections, and their settings by lower-case name, as Python's configparser reads them. Empty where there is no such
/// file.
[[nodiscard]] std::map<std::string, std::map<std::string, std::string>> read_ini(const fs::path& path);

/// The value at a JSON pointer such as "/tool/poetry", or null.
[[nodiscard]] const Json& at_path(const Json& document, const std::string& pointer);

}  // namespace envship
