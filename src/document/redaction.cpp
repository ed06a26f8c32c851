#include "document/redaction.hpp"

#include "base/secrets.hpp"
#include "base/text.hpp"

namespace envship {
namespace {

/// Of an address or a connection string only the secret part goes, so that the rest can still be read.
std::string as_shown(const std::string& text, const std::function<Secrecy(std::string_view)>& judge) {
  if (judge(text) == Secrecy::none) return text;
  const std::string shown = fit_for_screen(text);
  return shown != text && judge(replace_all(shown, hidden_text, "")) == Secrecy::none ? shown
                                                                                      : std::string(hidden_text);
}

}  // namespace

Json without_secrets(Json value) {
  if (!value.is_structured()) return value;
  std::string before;
  for (const auto& [key, inner] : value.items()) {
    if (!inner.is_string()) {
      inner = without_secrets(inner);
      continue;
    }
    const std::string text = inner;
    inner = as_shown(text, [&](std::string_view part) {
      return value.is_object() ? secrecy_of(key, part) : secrecy_of_argument(before, part);
    });
    before = text;
  }
  return value;
}

}  // namespace envship
