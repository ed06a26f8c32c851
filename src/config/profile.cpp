#include "base/machine.hpp"
#include "config/flags.hpp"
#include "describe/source.hpp"
#include "document/documents.hpp"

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

std::optional<Settings> settings_in(const fs::path& folder) {
  if (stamp_of(folder / "envship.toml") != 0)
    return Settings{folder / "envship.toml", read_toml(folder / "envship.toml")};
  if (!try_read_file(folder / "pyproject.toml").value_or("").contains("envship")) return std::nullopt;
  const Json table = at_path(read_toml(folder / "pyproject.toml"), "/tool/envship");
  return table.is_object() ? std::optional(Settings{folder / "pyproject.toml", table}) : std::nullopt;
}

Settings users_settings() { return settings_in(settings_folder() / "envship").value_or(Settings()); }

Settings find_settings(const Options& options) {
  auto folders = source::enclosing_folders(fs::path(options.submission.job).parent_path());
  folders.append_range(source::enclosing_folders(fs::current_path()));
  if (const auto named = variable("ENVSHIP_SETTINGS_DIR")) folders = source::enclosing_folders(*named);
  for (const fs::path& folder : folders) {
    if (auto settings = settings_in(folder)) return *std::move(settings);
  }
  return users_settings();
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
      const fs::path path = full_path(folder / expand_home(text));
      const bool is_path = !text.contains(":/") && (key == "store" || (key == "env" && fs::exists(path)) ||
                                                    (key == "python" && text.starts_with('~')));
      options.*text_keys.at(key) = is_path ? path.native() : text;
    }
    if (list_keys.contains(key)) (options.*list_keys.at(key)).append_range(texts_of(value));
    if (spark_keys.contains(key)) options.submission.set_unless_given(spark_keys.at(key), join(texts_of(value), ","));
    if (key == "conf") add_conf(options.submission, "", value);
  }
}

/// Validates the file, and returns its clusters.
Json clusters_in(const Settings& settings) {
  validate(settings.table, settings.file, "");
  Json clusters = settings.table.value("cluster", Json::object());
  for (const auto& [name, cluster] : clusters.items())
    validate(cluster, settings.file, std::format("cluster.{}.", name));
  return clusters;
}

/// A project may use a cluster that the user's own file describes.
void apply_cluster(Options& options, const Settings& nearest) {
  Strings names;
  for (const Settings& settings : {nearest, users_settings()}) {
    const Json clusters = clusters_in(settings);
    if (clusters.contains(options.profile))
      return apply(options, clusters[options.profile], settings.file.parent_path());
    for (const auto& [name, cluster] : clusters.items()) names.push_back(name);
  }
  Error error("there is no cluster `{}`", options.profile);
  if (names.empty()) throw std::move(error).hint("describe it under [cluster.{}] in envship.toml", options.profile);
  throw std::move(error).hint("did you mean `{}`?", closest(options.profile, names));
}

}  // namespace

void apply_profile(Options& options) {
  if (std::exchange(options.profile_applied, true)) return;
  const Settings nearest = find_settings(options);
  std::ignore = clusters_in(nearest);
  if (options.profile.empty()) options.profile = text_of(nearest.table.value("default-cluster", Json("")));
  if (!options.profile.empty()) apply_cluster(options, nearest);
  apply(options, nearest.table, nearest.file.parent_path());
}

}  // namespace envship::steps
