#pragma once

#include <map>
#include <optional>

#include "describe/lock.hpp"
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
  std::string member;  ///< The project, where the lock is a workspace's.
};

/// What a file asks for, whatever its format.
struct Description {
  Requirements requirements;
  std::optional<CondaPackages> conda;

  // A lock has its wheels in one of these three.
  std::optional<LockFile> lock;
  LockedPackages wheels;  ///< Exactly those for the target.
  LockedPackages pins;    ///< For any platform, with no files. They are among the requirements too, which uv resolves.

  /// The names that each project asked for when it was locked, if the lock says. A lock of one file has them under "".
  std::map<std::string, Strings> locked_for;
  std::map<std::string, Version> newest_pythons;      ///< That each locked package has a wheel for. Empty for any.
  std::map<std::string, std::string> locked_indexes;  ///< The address of each package's, if the lock says.
  std::string indexes_digest;                         ///< Or else, as Lock has it.
  Strings locked_parts;                               ///< The extras and groups of a uv.lock.
  std::string locked_pyspark;
  std::map<std::string, std::string> models;  ///< As Lock has them.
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
