#pragma once

#include "base/environ.hpp"
#include "base/process.hpp"
#include "base/version.hpp"

namespace envship::spark {

struct Installation {
  fs::path home;  ///< Empty behind a vendor's wrapper script that hides it.
  fs::path submit;
  Version version;
  Version scala;
  fs::path java_home;  ///< Set where envship supplies the Java runtime.

  [[nodiscard]] fs::path conf_folder(const Environ& variables) const;
  /// pyspark and py4j, for PYTHONPATH.
  [[nodiscard]] Strings python_path() const;
  /// Runs one of Spark's scripts, with no stray PYSPARK_* variable.
  [[nodiscard]] Command command(std::string_view script, const Strings& arguments) const;
};

/// The version comes from a jar's name, since starting a JVM takes seconds.
[[nodiscard]] std::optional<Installation> installation_at(const fs::path& home);
/// SPARK_HOME, or the spark-submit on PATH.
[[nodiscard]] std::optional<Installation> find_installation(const Environ& variables);

}  // namespace envship::spark
