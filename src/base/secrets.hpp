// What counts as a secret, and so stays out of artifacts, logs and argument lists.
#pragma once

#include <string>
#include <string_view>

namespace envship {

/// Removes passwords, channel tokens and signed query values from every address in the text.
[[nodiscard]] std::string without_credentials(std::string_view text);
/// PEM's first line, wherever it stands: a cloud's service account keeps its key inside a JSON string.
[[nodiscard]] bool has_pem_key(std::string_view text);
/// By the name of a dotted setting. It errs towards yes, since such a value is hidden but still passed on.
[[nodiscard]] bool is_secret_setting(std::string_view key);
/// By the name of an environment variable. It errs towards no, since such a value is left behind.
[[nodiscard]] bool is_secret_variable(std::string_view name);

}  // namespace envship
