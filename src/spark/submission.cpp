#include "spark/submission.hpp"

#include "base/file.hpp"
#include "base/report.hpp"
#include "base/secrets.hpp"
#include "document/documents.hpp"

namespace envship::spark {
namespace {

const Properties flag_keys{{"--master", "spark.master"},
                           {"--remote", "spark.remote"},
                           {"--deploy-mode", "spark.submit.deployMode"},
                           {"--name", "spark.app.name"},
                           {"--files", files_list.key},
                           {"--archives", archives_list.key},
                           {"--py-files", py_files_list.key},
                           {"--jars", jars_list.key},
                           {"--packages", "spark.jars.packages"},
                           {"--exclude-packages", "spark.jars.excludes"},
                           {"--repositories", "spark.jars.repositories"},
                           {"--driver-memory", "spark.driver.memory"},
                           {"--driver-cores", "spark.driver.cores"},
                           {"--driver-java-options", "spark.driver.extraJavaOptions"},
                           {"--driver-class-path", "spark.driver.extraClassPath"},
                           {"--driver-library-path", "spark.driver.extraLibraryPath"},
                           {"--executor-memory", "spark.executor.memory"},
                           {"--executor-cores", "spark.executor.cores"},
                           {"--total-executor-cores", "spark.cores.max"},
                           {"--num-executors", "spark.executor.instances"},
                           {"--queue", "spark.yarn.queue"}};

/// Spark's pages and logs show Hadoop's settings, and a container's variables, under their own names too.
std::string as_spark_passes_it_on(const std::string& key) {
  for (const std::string_view prefix : {"spark.hadoop.", "spark.executorEnv.", "spark.yarn.appMasterEnv."}) {
    if (key.starts_with(prefix)) return key.substr(prefix.size());
  }
  return key;
}

/// A line of a file that the `java` command reads its arguments from.
std::string as_java_argument(std::string text) {
  for (const auto& [letter, escaped] : {std::pair{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}, {"\r", "\\r"}})
    text = replace_all(text, letter, escaped);
  return std::format("\"{}\"\n", text);
}

}  // namespace

Strings submit_flags() {
  Strings flags = split(
      "--conf -c --class --properties-file --extra-properties-file --load-spark-defaults --proxy-user "
      "--principal --keytab --supervise --verbose -v --kill --status --version");
  flags.append_range(flag_keys | std::views::keys);
  return flags;
}

bool takes_value(std::string_view flag) {
  return !one_of(flag, {"--verbose", "-v", "--supervise", "--load-spark-defaults", "--help", "-h", "--version"});
}

void Submission::add_flag(const std::string& flag, const std::optional<std::string>& value) {
  if (value && one_of(flag, {"--conf", "-c"})) {
    if (!value->contains('=')) throw Error("{} {} has no value", flag, *value).hint("write it as --conf KEY=VALUE");
    conf_[cut(*value, "=").first] = cut(*value, "=").second;
  } else if (value && flag_keys.contains(flag)) {
    flags_[flag_keys.at(flag)] = *value;
  } else {
    if (flag == "--properties-file") properties_file_ = value.value_or("");
    other_flags_.push_back(flag);
    if (value) other_flags_.push_back(*value);
  }
}

void Submission::set_unless_given(const std::string& key, const std::string& value) {
  if (!flags_.contains(key) && !conf_.contains(key)) set(key, value);
}

void Submission::set(const std::string& key, const std::string& value) {
  // A flag where there is one, because on YARN --files is not the same as spark.files.
  const bool has_flag = std::ranges::contains(flag_keys | std::views::values, key);
  conf_.erase(key);
  (has_flag ? flags_ : conf_)[key] = value;
}

void Submission::load_defaults(const fs::path& conf_folder) {
  if (!properties_file_.empty()) defaults_ = parse_properties(read_text(properties_file_));
  const fs::path file = conf_folder / "spark-defaults.conf";
  const bool wanted = properties_file_.empty() || std::ranges::contains(other_flags_, "--load-spark-defaults");
  if (wanted && !conf_folder.empty() && fs::exists(file)) defaults_.merge(parse_properties(read_text(file)));
  for (const auto& [flag, value] : other_flags_ | std::views::pairwise) {
    if (flag != "--extra-properties-file") continue;
    for (const auto& [key, setting] : parse_properties(read_text(value))) defaults_[key] = setting;
  }
}

std::string Submission::get(const std::string& key, const std::string& otherwise) const {
  for (const Properties* source : {&flags_, &conf_, &defaults_}) {
    if (const auto found = source->find(key); found != source->end()) return found->second;
  }
  return otherwise;
}

Properties Submission::properties(bool with_defaults) const {
  Properties all = flags_;
  all.insert_range(conf_);
  if (with_defaults || !properties_file_.empty()) all.insert_range(defaults_);
  return all;
}

void Submission::apply(const Settings& settings) {
  for (const auto& [key, value] : settings.values) {
    if (key.starts_with("spark.pyspark.") && conf_.contains(key))
      report::warn(std::format("ignoring {}: the job runs on the shipped Python", key));
    set(key, value);
  }
  // Where the user has the same archive or file, it stays once: YARN refuses a repeated name.
  for (const auto& [key, ours] : settings.lists) {
    Strings merged = split(get(key), ",");
    for (const auto& entry : ours) {
      if (!std::ranges::contains(merged, entry)) merged.push_back(entry);
    }
    if (!merged.empty()) set(key, join(merged, ","));
  }
}

void Submission::anchor_paths_in(const fs::path& folder) {
  const auto anchor_list = [&](const char* key) {
    const Strings entries = split(get(key), ",");
    Strings anchored = entries;
    for (std::string& entry : anchored) {
      if (!entry.contains(":/")) entry = folder / entry;
    }
    if (anchored != entries) set(key, join(anchored, ","));
  };
  for (const FileList& list : file_lists) anchor_list(list.key);
  anchor_list("spark.kubernetes.executor.podTemplateFile");
  for (const auto& [flag, value] : other_flags_ | std::views::pairwise) {
    if (one_of(flag, {"--properties-file", "--extra-properties-file", "--keytab"})) value = folder / value;
  }
}

Concealed Submission::conceal_secrets(const fs::path& path) {
  Properties secrets = properties(false);
  std::erase_if(secrets, [&](const auto& setting) {
    return (!flags_.contains(setting.first) && !conf_.contains(setting.first)) ||
           secrecy_of(setting.first, setting.second) == Secrecy::none;
  });
  if (secrets.empty()) return {};
  constexpr const char* redaction_key = "spark.redaction.regex";
  std::string redacted = get(redaction_key, "(?i)secret|password|token|access[.]?key");
  std::string options;
  for (const auto& [key, value] : secrets) {
    flags_.erase(key);
    conf_.erase(key);
    defaults_.erase(key);
    redacted += std::format("|\\Q{}\\E$", as_spark_passes_it_on(key));
    // Spark trims each value of a properties file, but none of Java's own properties.
    if (trim(value, " \t\f") == value) {
      defaults_[key] = value;
    } else {
      options += as_java_argument(std::format("-D{}={}", key, value));
    }
  }
  conf_.erase(redaction_key);
  defaults_[redaction_key] = redacted;
  other_flags_.append_range(Strings{"--properties-file", path});
  Concealed concealed{.files = {{path, Secret(format_properties(defaults_))}}};
  if (options.empty()) return concealed;
  concealed.files[path.native() + ".java"] = Secret(options);
  concealed.java_option = std::format("\"@{}.java\"", path);
  return concealed;
}

void Concealed::tell(Command& command, const Environ& variables) const {
  constexpr const char* name = "SPARK_SUBMIT_OPTS";
  if (!java_option.empty()) command.variables[name] = variables.get(name).value_or("") + " " + java_option;
}

void write_private_files(const PrivateFiles& files) {
  for (const auto& [path, text] : files) write_file(path, text.reveal(), 0600);
}

Strings Submission::flags() const {
  Strings arguments;
  for (const auto& [flag, key] : flag_keys) {
    if (flags_.contains(key))
      arguments.insert(flag == "--master" ? arguments.begin() : arguments.end(), {flag, flags_.at(key)});
  }
  arguments.append_range(other_flags_);
  for (const auto& [key, value] : conf_) arguments.append_range(Strings{"--conf", key + "=" + value});
  return arguments;
}

}  // namespace envship::spark
