#include "describe/formats.hpp"

#include <array>

namespace envship::describe {

std::span<const Format* const> formats() {
  static constexpr std::array table{
      &pixi_format,        &pyproject_format,    &python_env_format,      &requirements_format,
      &pipfile_format,     &pipfile_lock_format, &environment_yml_format, &conda_lock_format,
      &pixi_lock_format,   &setuptools_format,   &pylock_format,          &uv_lock_format,
      &poetry_lock_format, &pdm_lock_format,     &script_format,          &explicit_list_format};
  return table;
}

const Format& format_of(const fs::path& file) {
  const std::string name = lower(file.filename().native());
  for (const Format* format : formats()) {
    if (format->recognises(file, name)) return *format;
  }
  return requirements_format;
}

bool marks_project(std::string_view file_name) {
  const std::string name = lower(file_name);
  const auto goes_by_it = [&](const Format* format) { return std::ranges::contains(format->usual_names, name); };
  return std::ranges::any_of(formats(), goes_by_it);
}

}  // namespace envship::describe
