#pragma once

#include <filesystem>
#include <format>
#include <stdexcept>
#include <string>
#include <utility>

#ifndef __cpp_lib_format_path
template <>
struct std::formatter<std::filesystem::path> : std::formatter<std::string_view> {
  auto format(const std::filesystem::path& path, std::format_context& context) const {
    return std::formatter<std::string_view>::format(path.native(), context);
  }
};
#endif

namespace envship {

namespace fs = std::filesystem;

/// The one error type: what went wrong, and what the user can do about it. Only an entry point reports it.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(std::format_string<Args...> message, Args&&... args)
      : std::runtime_error(std::format(message, std::forward<Args>(args)...)) {}

  template <typename... Args>
  [[nodiscard]] Error hint(std::format_string<Args...> fix, Args&&... args) && {
    hint_ = std::format(fix, std::forward<Args>(args)...);
    return std::move(*this);
  }

  [[nodiscard]] const std::string& hint() const { return hint_; }

  /// The errno behind the error, or 0.
  [[nodiscard]] int code() const { return code_; }

  /// "cannot <action> <path>: <errno's text>".
  [[nodiscard]] static Error from_errno(std::string_view action, const fs::path& path);

 private:
  std::string hint_;
  int code_ = 0;
};

/// A file whose bytes are not those that were written.
struct Damaged : Error {
  Damaged(Error error, fs::path damaged) : Error(std::move(error)), file(std::move(damaged)) {}
  fs::path file;
};

/// Thrown after Ctrl-C, so that destructors clear away what is half done.
struct Interrupted : std::exception {};

/// Makes SIGINT, SIGTERM and SIGHUP raise a flag instead of ending the process.
void catch_interrupts();
/// Returns the pending signal, or 0, and lowers the flag.
int take_interrupt();
void throw_if_interrupted();
/// Whether a signal has come at all, taken or not.
[[nodiscard]] bool was_interrupted();

}  // namespace envship
