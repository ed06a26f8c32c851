// `pip freeze` and `conda env export` list whatever a laptop has, and much of that exists only on its system.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace envship::describe {

/// A distribution or a conda package that serves only macOS or Windows.
[[nodiscard]] bool is_for_another_system(std::string_view name);
/// What conda installs below compiled packages there. Linux has other runtimes, or other versions under these names.
[[nodiscard]] bool is_runtime_of_another_system(std::string_view name);
/// The name on Linux of a distribution that is published under another elsewhere.
[[nodiscard]] std::optional<std::string> name_on_linux(std::string_view name);
/// For a package that conda installed, `pip freeze` prints the folder in which a public channel once built it.
[[nodiscard]] bool is_folder_of_conda_build(std::string_view path);

}  // namespace envship::describe
