#pragma once

#include "project/place.hpp"

namespace envship::project {

/// What a job starts with.
struct EntryPoint {
  enum class Kind : std::uint8_t {
    none,  ///< A shell or a notebook.
    script,
    module,
    function,          ///< A console script that the project declares.
    installed_script,  ///< One that only the environment can have.
  };

  Kind kind = Kind::none;
  std::string name;      ///< The script's path in the project, the module, or the console script.
  std::string module;    ///< Of a module or a function.
  std::string function;  ///< Such as "App.main".

  /// What people would call the job.
  [[nodiscard]] std::string title() const;
  /// Spark takes only a file as the job, and runs its own copy of it, far from the project. So it gets this file, which
  /// starts the real one. Nothing can import a module of this name in place of one of the project's.
  [[nodiscard]] std::string starter_name() const;
  [[nodiscard]] std::string starter_text() const;
  /// The file to run where the project's layer is at hand: the script, or else a copy of the starter.
  [[nodiscard]] std::string file_in_layer() const;
};

void to_json(Json& json, const EntryPoint& entry);
void from_json(const Json& json, EntryPoint& entry);

[[nodiscard]] EntryPoint entry_point_of(const config::Code& code, const Place& place);

}  // namespace envship::project
