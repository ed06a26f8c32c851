#include "spark/submission.hpp"

#include "base/file.hpp"
#include "base/report.hpp"
#include "environment/documents.hpp"

namespace envship::spark {
namespace {

const Properties flag_keys{{"--master", "spark.master"},
                           {"--remote", "spark.remote"},
                           {"--deploy-mode", "spark.submit.deployMode"},
                           {"--name", "spark.app.name"},
                           {"--files", "spark.files"},
                           {"--archives", "spark.archives"},
                           {"--py-files", "spark.submit.pyFiles"},
                           {"--jars", "spark.jars"},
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

std::string unescape_property(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\' || i + 1 == text.size()) {
      result += text[i];
    } else {
      const char letter = text[++i];
      result += letter == 'n' ? '\n' : (letter == 't' ? '\t' : letter);
    }
  }
  return result;
}

}  // namespace

bool takes_value(std::string_view flag) {
  return !one_of(flag, {"--verbose", "-v", "--supervise", "--load-spark-defaults", "--help", "-h", "--version"});
}

bool is_secret(std::string_view key) {
  return contains_any(lower(key), {"secret", "password", "token", "access.key", "access_key", "account.key"}) &&
         !contains_any(key, {"secretKeyRef", ".secrets.", "File"});
}

Properties parse_properties(std::string_view text) {
  Properties properties;
  std::string logical;
  for (const std::string& line : lines(std::string(text) + "\n\n")) {
    if (logical.empty() && starts_with_any(trim(line), {"#", "!"})) continue;
    logical += trim(line);
    if ((logical.size() - (logical.find_last_not_of('\\') + 1)) % 2 == 1) {
      logical.pop_back();
    } else if (const std::string entry = std::exchange(logical, ""); !entry.empty()) {
      const std::size_t end = std::min(entry.find_first_of(" \t=:"), entry.size());
      std::string_view value = trim(std::string_view(entry).substr(end));
      if (starts_with_any(value, {"=", ":"})) value = trim(value.substr(1));
      properties[entry.substr(0, end)] = unescape_property(value);
    }
  }
  return properties;
}

std::string format_properties(const Properties& properties) {
  std::string text;
  for (const auto& [key, value] : properties)
    text += std::format("{} {}\n", key, replace_all(replace_all(value, "\\", "\\\\"), "\n", "\\n"));
  return text;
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

void Submission::hide_secrets(const fs::path& path) {
  const auto secret = [](const auto& setting) { return is_secret(setting.first); };
  if (std::ranges::none_of(conf_, secret)) return;
  for (const auto& [key, value] : conf_ | std::views::filter(secret)) defaults_[key] = value;
  std::erase_if(conf_, secret);
  write_file(path, format_properties(defaults_), 0600);
  other_flags_.append_range(Strings{"--properties-file", path});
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
