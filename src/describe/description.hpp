#pragma once

#include <map>
#include <optional>

#include "describe/requirements.hpp"
#include "environment/platform.hpp"

namespace envship::describe {

/// What an environment.yml or an explicit list asks of conda.
struct CondaPackages {
  std::string name = "environment";
  Strings specs;  ///< Or, in an explicit list, the packages' addresses.
  Strings channels{"conda-forge"};
  bool is_explicit = false;
  bool is_from_another_system = false;  ///< The file shows that a Mac or Windows wrote it.
  std::map<std::string, std::string> variables;
};

/// A lock that uv reads for itself.
struct LockFile {
  enum class Syntax : std::uint8_t { pylock, uv };
  Syntax syntax = Syntax::pylock;
  fs::path path;
};

/// What a file asks for, whatever its format.
struct Description {
  Requirements requirements;
  std::optional<CondaPackages> conda;
  std::optional<LockFile> lock;
};

/// What a reader needs beside the file.
struct Choices {
  Strings with;  ///< Further requirements, from the command line.
  Strings extras;
  Strings groups;
  Platform platform;
  fs::path working_folder;
  Environ variables;  ///< For ${NAME} in a requirement.
};

}  // namespace envship::describe
