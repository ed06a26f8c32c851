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

std::optional<std::string> Submission::move_secrets_to(const fs::path& path) {
  const auto secret = [](const auto& setting) { return is_secret_setting(setting.first); };
  if (std::ranges::none_of(conf_, secret)) return std::nullopt;
  for (const auto& [key, value] : conf_ | std::views::filter(secret)) defaults_[key] = value;
  std::erase_if(conf_, secret);
  other_flags_.append_range(Strings{"--properties-file", path});
  return format_properties(defaults_);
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
