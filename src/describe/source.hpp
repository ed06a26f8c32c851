#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace envship::source {

/// Where an environment is described.
struct Origin {
  enum class Kind : std::uint8_t {
    nothing,
    requirements,
    script,
    project,
    uv_lock,
    poetry_lock,
    pipfile,
    pipfile_lock,
    pylock,
    environment_yml,
    explicit_list,
    prefix,       ///< A conda environment or a venv.
    interpreter,  ///< A Python that is in neither, with its site-packages.
    archive,
    pex,
    bundle,       ///< A bundle folder or a single-file executable.
    node_python,  ///< No environment: the job runs on the `python3` that the nodes have.
    published,    ///< `path` is its URI.
  };

  Kind kind = Kind::nothing;
  fs::path path;
  /// Of a lock that was found and not named: the project or requirements file that it stands for.
  fs::path locks;

  /// For the line that says which was taken.
  [[nodiscard]] std::string describe() const;
};

/// What `--env` names or, without it, the job's own block, the nearest project file, or the active environment.
[[nodiscard]] Origin find_origin(const std::string& env, const std::optional<fs::path>& job);
[[nodiscard]] Origin find_conda_name(const std::string& name);
/// What a lock that was found stands for, or else the origin itself.
[[nodiscard]] Origin unlocked(const Origin& origin);
[[nodiscard]] std::optional<Origin> active_environment();

/// `start` and the folders above it, up to the repository's root or the home folder.
[[nodiscard]] std::vector<fs::path> enclosing_folders(const fs::path& start);

}  // namespace envship::source
