// The formats of files that describe an environment. Each has a file in this folder, and a row in `formats`.
#pragma once

#include <span>

#include "describe/description.hpp"

namespace envship::describe {

struct Format;

/// A lock that lies beside a file, and is used in its place.
struct LockBeside {
  const Format* format = nullptr;
  fs::path path;

  [[nodiscard]] std::optional<LockBeside> if_there() const {
    return fs::exists(path) ? std::optional(*this) : std::nullopt;
  }
};

struct Format {
  /// The names, in lower case, under which a folder is searched for it.
  Strings usual_names;
  /// Judges a file that the user has named. `name` is its name in lower case.
  bool (*recognises)(const fs::path& file, std::string_view name) = nullptr;
  void (*read)(const fs::path& file, const Choices& choices, Description& into) = nullptr;
  bool has_extras_and_groups = false;
  bool is_lock = false;
  /// For a format whose usual name is also given to files that list no packages.
  bool (*lists_packages)(const fs::path& file) = nullptr;
  std::optional<LockBeside> (*lock_beside)(const fs::path& file) = nullptr;
};

extern const Format pyproject_format;
extern const Format requirements_format;
extern const Format pipfile_format;
extern const Format pipfile_lock_format;
extern const Format environment_yml_format;
extern const Format pylock_format;
extern const Format uv_lock_format;
extern const Format poetry_lock_format;
extern const Format pdm_lock_format;
extern const Format pixi_format;
extern const Format pixi_lock_format;
extern const Format conda_lock_format;
extern const Format python_env_format;
extern const Format setuptools_format;
extern const Format script_format;
extern const Format explicit_list_format;

/// Where a folder has files of several, the earliest here is taken.
[[nodiscard]] std::span<const Format* const> formats();

/// A file that no format recognises is a requirements file, since those go by any name.
[[nodiscard]] const Format& format_of(const fs::path& file);

/// Whether a file of this name makes its folder the root of a project.
[[nodiscard]] bool marks_project(std::string_view file_name);

}  // namespace envship::describe
