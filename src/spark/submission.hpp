#pragma once

#include <array>
#include <map>
#include <optional>

#include "base/environ.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "spark/properties.hpp"

namespace envship::spark {

/// A setting that lists files for Spark to fetch.
struct FileList {
  const char* key;
  std::string_view field;  ///< Its name in a job of the server's, as in Cloudera's API. Empty where that has none.
};
inline constexpr FileList files_list{"spark.files", "files"};
inline constexpr FileList archives_list{"spark.archives", ""};
inline constexpr FileList py_files_list{"spark.submit.pyFiles", "pyFiles"};
inline constexpr FileList jars_list{"spark.jars", "jars"};
inline constexpr std::array file_lists{files_list, archives_list, py_files_list, jars_list};

/// What envship adds to a submission.
struct Settings {
  Properties values;
  std::map<std::string, Strings> lists;  ///< Appended to whatever the user has under the same key.
};

using PrivateFiles = std::map<fs::path, Secret>;
void write_private_files(const PrivateFiles& files);

/// How secret settings reach spark-submit, since any user can read its argument list.
struct Concealed {
  PrivateFiles files;
  std::string java_option;  ///< For SPARK_SUBMIT_OPTS, if it is not empty.

  /// Has spark-submit's JVM read those files that are for it, after any options that the user's `variables` give it.
  void tell(Command& command, const Environ& variables) const;
};

/// What the user would have given to spark-submit.
class Submission {
 public:
  /// Takes one flag, such as "--num-executors", with its value.
  void add_flag(const std::string& flag, const std::optional<std::string>& value);
  /// For a profile's settings, which a flag overrides.
  void set_unless_given(const std::string& key, const std::string& value);
  /// Replaces a setting, and the flag that stands for it.
  void set(const std::string& key, const std::string& value);
  /// Reads --properties-file, or else spark-defaults.conf in `conf_folder`, and then each --extra-properties-file.
  void load_defaults(const fs::path& conf_folder);

  /// As Spark will see it: a flag, else --conf, else the defaults.
  [[nodiscard]] std::string get(const std::string& key, const std::string& otherwise = "") const;
  /// Every setting, with each flag under its key. For submitters that have no flags.
  [[nodiscard]] Properties properties(bool with_defaults) const;
  [[nodiscard]] const Strings& other_flags() const { return other_flags_; }

  void apply(const Settings& settings);
  /// Makes the paths of the user's files absolute, for a spark-submit that runs in another folder than this one.
  void anchor_paths_in(const fs::path& folder);
  /// Moves every setting that may be a secret into files whose names start with `path`, and has Spark hide them too.
  [[nodiscard]] Concealed conceal_secrets(const fs::path& path);
  /// The flags for spark-submit, without the job.
  [[nodiscard]] Strings flags() const;

  std::string job;
  Strings job_arguments;

 private:
  Properties flags_;  ///< By the key that each stands for.
  Properties conf_;
  Properties defaults_;
  Strings other_flags_;
  fs::path properties_file_;
};

/// Every flag that spark-submit has.
[[nodiscard]] Strings submit_flags();
/// Whether one of spark-submit's flags is followed by a value.
[[nodiscard]] bool takes_value(std::string_view flag);

}  // namespace envship::spark
