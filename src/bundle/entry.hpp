#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace envship::bundle {

/// What packed files hold in place of the prefix that they were built in. An image puts the environment there.
inline constexpr std::string_view placeholder = "/opt/envship/env";

/// Where a container has the job's folder, as Cloudera's service has it.
inline constexpr std::string_view job_mount = "/app/mount";

/// The descriptor as which the launcher of an extracted archive holds its environment open.
inline constexpr int prefix_descriptor = 211;

enum class Kind : std::uint8_t { file, executable, link, folder };

enum class Relocation : std::uint8_t {
  none,
  text,    ///< Every placeholder becomes the prefix.
  script,  ///< The same, and the first line can name the interpreter.
  binary,  ///< Only inside the entry's slots, so that the file keeps its size.
};

/// A NUL-terminated string in a binary, with the padding that lets it grow.
struct Slot {
  std::uint64_t offset = 0;
  std::uint32_t size = 0;
  bool operator==(const Slot&) const = default;
};

struct Entry {
  std::string path;
  Kind kind = Kind::file;
  Relocation relocation = Relocation::none;
  std::uint64_t size = 0;
  std::string target;  ///< Of a link.
  std::vector<Slot> slots;

  [[nodiscard]] bool has_content() const { return kind == Kind::file || kind == Kind::executable; }
  bool operator==(const Entry&) const = default;
};

/// Relative, with no empty, "." or ".." component.
[[nodiscard]] bool is_safe_path(std::string_view path);
/// Whether a link's target stays under the root, whatever other links it passes through.
[[nodiscard]] bool is_safe_link(std::string_view path, std::string_view target);
/// "a/b" for "a/b/c", and "" for "c".
[[nodiscard]] std::string_view parent_of(std::string_view path);

/// The content of a text or script entry for an environment at `prefix`.
[[nodiscard]] std::string relocate_text(std::string_view text, Relocation how, std::string_view prefix);
/// The content of a slot for an environment at `prefix`. It stays as it is where the prefix does not fit.
[[nodiscard]] std::string relocate_slot(std::string_view slot, std::string_view prefix);

/// How a script that runs under the `python` beside it starts. The interpreter's flags and its arguments follow.
/// Python skips the form feed and reads a comment. sh fails quietly on it, and goes on to the exec. Unlike the usual
/// triple-quoted trick, this leaves the script's docstring and __future__ imports in first place.
inline constexpr std::string_view script_start =
    "#!/bin/sh\n\f# 2>/dev/null; s=$0; [ -L \"$s\" ] && s=$(readlink -f -- \"$s\"); exec \"${s%/*}/python\" ";

}  // namespace envship::bundle
