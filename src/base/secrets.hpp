// The one rule for what is secret, and so stays out of outputs, artifacts and argument lists.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace envship {

/// Text that only its consumer may read. It cannot be formatted, joined or turned into JSON by accident.
class Secret {
 public:
  Secret() = default;
  explicit Secret(std::string text) : text_(std::move(text)) {}
  [[nodiscard]] const std::string& reveal() const { return text_; }

 private:
  std::string text_;
};

/// What stands on a screen in a secret's place.
inline constexpr std::string_view hidden_text = "<hidden>";

enum class Secrecy : std::uint8_t {
  none,
  possible,  ///< As for "sort.key". It is hidden from screens and argument lists, and otherwise goes where any value
             ///< does.
  certain,   ///< It goes only where it is used.
};

/// Of a setting or a variable, by the words of its name and by what its value holds.
[[nodiscard]] Secrecy secrecy_of(std::string_view name, std::string_view value);
/// The same of a word on a command line, which may be the value of the flag `before` it.
[[nodiscard]] Secrecy secrecy_of_argument(std::string_view before, std::string_view word);

/// Removes passwords, tokens and signatures from every address in the text. What is left still names the same place.
[[nodiscard]] std::string without_credentials(std::string_view text);
/// The same, and hides the value in each "password=..." and the like. For text that is only to be read.
[[nodiscard]] std::string fit_for_screen(std::string_view text);

/// PEM's first line, wherever it stands: a cloud's service account keeps its key inside a JSON string.
[[nodiscard]] bool has_pem_key(std::string_view text);

}  // namespace envship
