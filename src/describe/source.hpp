#pragma once

#include <optional>
#include <string>

#include "describe/formats.hpp"

namespace envship::describe {

/// Where an environment comes from.
struct Source {
  enum class Kind : std::uint8_t {
    nothing,
    file,         ///< One that describes the environment, in `format`.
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
  const Format* format = nullptr;
  /// Of a lock that was found and not named: the project or requirements file that it stands for.
  fs::path locks;

  [[nodiscard]] bool is(const Format& other) const { return format == &other; }
  /// Its packages have been chosen already, so there is nothing to resolve.
  [[nodiscard]] bool is_installed() const { return kind != Kind::nothing && kind != Kind::file; }
  /// It is packed as layers already, and can be shipped without being read.
  [[nodiscard]] bool is_finished() const { return kind == Kind::bundle || kind == Kind::published; }
  /// What a lock that was found stands for, or else this source itself.
  [[nodiscard]] Source unlocked() const;
  /// For the line that says which was taken.
  [[nodiscard]] std::string str() const;
};

/// What `--env` names.
[[nodiscard]] Source named_source(const std::string& env, const Environ& variables);
/// A lock or a file that was named, as it would have been found: the lock, with the file that it stands for.
[[nodiscard]] Source with_its_file(const Source& lock);
[[nodiscard]] Source conda_source(const std::string& name, const Environ& variables);
/// Without `--env`: the script's own block, else the nearest file from `start` upwards, else the active environment.
[[nodiscard]] Source find_source(const std::optional<fs::path>& script, const fs::path& start,
                                 const Environ& variables);

/// What the source's file asks for, and then `choices.with`.
[[nodiscard]] Description read(const Source& source, const Choices& choices);

}  // namespace envship::describe
