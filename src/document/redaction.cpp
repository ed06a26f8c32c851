#include "document/redaction.hpp"

#include "base/secrets.hpp"

namespace envship {

Json without_secrets(Json value) {
  if (value.is_string())
    return has_pem_key(value.get<std::string>()) ? std::string(hidden_text) : fit_for_screen(value.get<std::string>());
  if (!value.is_structured()) return value;
  std::string flag;
  for (const auto& [key, inner] : value.items()) {
    const std::string text = inner.is_string() ? inner.get<std::string>() : "";
    const std::string name =
        value.is_object() ? key : std::exchange(flag, text.starts_with("--") && !text.contains('=') ? text : "");
    // Of an address or a command line only the secret part goes, so that the rest can still be read.
    const bool is_secret = !text.empty() && (value.is_object() || !text.starts_with("--")) &&
                           secrecy_of(name, fit_for_screen(text) == text ? text : "?") != Secrecy::none;
    inner = is_secret ? Json(hidden_text) : without_secrets(inner);
  }
  return value;
}

}  // namespace envship
