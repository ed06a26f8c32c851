#include "environment/documents.hpp"
#include "source/origin.hpp"
#include "steps/options.hpp"

namespace envship::steps {
namespace {

const std::map<std::string, std::string Options::*> text_keys{{"env", &Options::env},
                                                              {"python", &Options::python},
                                                              {"target", &Options::target},
                                                              {"store", &Options::store},
                                                              {"store-url", &Options::store_url},
                                                              {"spark-version", &Options::spark_version},
                                                              {"server", &Options::server},
                                                              {"node-cache", &Options::node_cache},
                                                              {"node-cache-volume", &Options::node_cache_volume},
                                                              {"manager", &Options::manager},
                                                              {"image-base", &Options::image_base},
                                                              {"image-repository", &Options::image_repository}};
const std::map<std::string, Strings Options::*> list_keys{{"with", &Options::with},
                                                          {"include", &Options::include},
                                                          {"extras", &Options::extras},
                                                          {"groups", &Options::groups}};
const spark::Properties spark_keys{{"master", "spark.master"}, {"deploy-mode", "spark.submit.deployMode"},
                                   {"remote", "spark.remote"}, {"packages", "spark.jars.packages"},
                                   {"jars", "spark.jars"},     {"repositories", "spark.jars.repositories"}};

struct Settings {
  fs::path file;
  Json table = Json::object();
};

Settings find_settings(const Options& options) {
  auto folders = source::enclosing_folders(fs::path(options.submission.job).parent_path());
  folders.append_range(source::enclosing_folders(fs::current_path()));
  if (const auto named = variable("ENVSHIP_SETTINGS_DIR")) folders = source::enclosing_folders(*named);
  folders.emplace_back(variable("XDG_CONFIG_HOME").value_or(variable("HOME").value_or("") + "/.config") + "/envship");
  for (const fs::path& folder : folders) {
    if (stamp_of(folder / "envship.toml") != 0) return {folder / "envship.toml", read_toml(folder / "envship.toml")};
    if (!try_read_file(folder / "pyproject.toml").value_or("").contains("envship")) continue;
    if (const Json table = at_path(read_toml(folder / "pyproject.toml"), "/tool/envship"); table.is_object())
      return {folder / "pyproject.toml", table};
  }
  return {};
}

std::string text_of(const Json& value) { return value.is_string() ? value.get<std::string>() : to_text(value); }

/// One value or a list of them.
Strings texts_of(const Json& value) {
  if (!value.is_array()) return {text_of(value)};
  return value | std::views::transform(text_of) | std::ranges::to<Strings>();
}

void validate(const Json& table, const fs::path& file, const std::string& where) {
  Strings known{"conf"};
  if (where.empty()) known.append_range(Strings{"cluster", "default-cluster"});
  known.append_range(text_keys | std::views::keys);
  known.append_range(list_keys | std::views::keys);
  known.append_range(spark_keys | std::views::keys);
  if (!table.is_object())
    throw Error("{}: `{}` is not a table", file, trim(where, ".")).hint("write it as [cluster.NAME]");
  for (const auto& [key, value] : table.items()) {
    if (!std::ranges::contains(known, key))
      throw Error("{}: unknown key `{}{}`", file, where, key).hint("did you mean `{}`?", closest(key, known));
    // TOML would read python = 3.10 as 3.1.
    if (text_keys.contains(key) && !value.is_string())
      throw Error("{}: `{}{}` must be text", file, where, key).hint("put it in quotes");
    if (one_of(key, {"conf", "cluster"}) && !value.is_object())
      throw Error("{}: `{}{}` must be a table", file, where, key)
          .hint("write it as [{}{}]", where, key == "conf" ? key : "cluster.NAME");
  }
}

/// Unquoted, spark.executor.memory is three nested tables.
void add_conf(spark::Submission& submission, const std::string& key, const Json& value) {
  if (!value.is_object()) return submission.set_unless_given(key, join(texts_of(value), ","));
  for (const auto& [inner, item] : value.items()) add_conf(submission, key.empty() ? inner : key + "." + inner, item);
}

void apply(Options& options, const Json& table, const fs::path& folder) {
  for (const auto& [key, value] : table.items()) {
    if (text_keys.contains(key) && (options.*text_keys.at(key)).empty()) {
      const std::string text = value;
      const bool is_path = !text.contains("://") && (key == "store" || (key == "env" && fs::exists(folder / text)));
      options.*text_keys.at(key) = is_path ? full_path(folder / text).native() : text;
    }
    if (list_keys.contains(key)) (options.*list_keys.at(key)).append_range(texts_of(value));
    if (spark_keys.contains(key)) options.submission.set_unless_given(spark_keys.at(key), join(texts_of(value), ","));
    if (key == "conf") add_conf(options.submission, "", value);
  }
}

}  // namespace

void apply_profile(Options& options) {
  if (std::exchange(options.profile_applied, true)) return;
  const auto [file, table] = find_settings(options);
  validate(table, file, "");
  const Json clusters = table.value("cluster", Json::object());
  Strings names;
  for (const auto& [name, cluster] : clusters.items()) {
    validate(cluster, file, std::format("cluster.{}.", name));
    names.push_back(name);
  }
  if (options.profile.empty()) options.profile = text_of(table.value("default-cluster", Json("")));
  if (!options.profile.empty()) {
    if (names.empty())
      throw Error("there is no cluster `{}`", options.profile)
          .hint("describe it under [cluster.{}] in envship.toml", options.profile);
    if (!clusters.contains(options.profile))
      throw Error("{} has no cluster `{}`", file, options.profile)
          .hint("did you mean `{}`?", closest(options.profile, names));
    apply(options, clusters[options.profile], file.parent_path());
  }
  apply(options, table, file.parent_path());
}

}  // namespace envship::steps
