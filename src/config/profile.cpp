#include "config/profile.hpp"

#include "base/file.hpp"
#include "base/machine.hpp"
#include "base/walk.hpp"
#include "document/documents.hpp"

namespace envship::config {
namespace {

const std::map<std::string, std::string Flags::*> text_keys{
    {"env", &Flags::env},         {"python", &Flags::python},         {"target", &Flags::target},
    {"store", &Flags::store},     {"store-url", &Flags::store_url},   {"spark-version", &Flags::spark_version},
    {"server", &Flags::server},   {"node-cache", &Flags::node_cache}, {"node-cache-volume", &Flags::node_cache_volume},
    {"manager", &Flags::manager}, {"image-base", &Flags::image_base}, {"image-repository", &Flags::image_repository}};
const std::map<std::string, Strings Flags::*> list_keys{{"with", &Flags::with},       {"include", &Flags::include},
                                                        {"exclude", &Flags::exclude}, {"secrets", &Flags::secrets},
                                                        {"extras", &Flags::extras},   {"groups", &Flags::groups}};
const spark::Properties spark_keys{{"master", "spark.master"},     {"deploy-mode", "spark.submit.deployMode"},
                                   {"remote", "spark.remote"},     {"packages", "spark.jars.packages"},
                                   {"jars", spark::jars_list.key}, {"repositories", "spark.jars.repositories"}};

struct ProfileFile {
  fs::path file;
  Json table = Json::object();
};

std::optional<ProfileFile> profile_file_in(const fs::path& folder) {
  if (stamp_of(folder / "envship.toml") != 0)
    return ProfileFile{folder / "envship.toml", read_toml(folder / "envship.toml")};
  if (!try_read_file(folder / "pyproject.toml").value_or("").contains("envship")) return std::nullopt;
  const Json table = at_path(read_toml(folder / "pyproject.toml"), "/tool/envship");
  return table.is_object() ? std::optional(ProfileFile{folder / "pyproject.toml", table}) : std::nullopt;
}

ProfileFile users_file(const Surroundings& here) {
  return profile_file_in(here.settings_folder / "envship").value_or(ProfileFile());
}

ProfileFile nearest_file(const Flags& flags, const Surroundings& here) {
  auto folders = enclosing_folders(here.working_folder / fs::path(flags.submission.job).parent_path());
  folders.append_range(enclosing_folders(here.working_folder));
  // The server names its own, so that a file among a job's mounts cannot choose the cluster.
  if (const auto named = here.variables.get("ENVSHIP_SETTINGS_DIR")) folders = enclosing_folders(*named);
  for (const fs::path& folder : folders) {
    if (auto found = profile_file_in(folder)) return *std::move(found);
  }
  return users_file(here);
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

void apply(Flags& flags, const Json& table, const fs::path& folder) {
  for (const auto& [key, value] : table.items()) {
    if (text_keys.contains(key) && (flags.*text_keys.at(key)).empty()) {
      const std::string text = value;
      const fs::path path = full_path(folder / expand_home(text));
      const bool is_path = !text.contains(":/") && (key == "store" || (key == "env" && fs::exists(path)) ||
                                                    (key == "python" && text.starts_with('~')));
      flags.*text_keys.at(key) = is_path ? path.native() : text;
    }
    if (list_keys.contains(key)) (flags.*list_keys.at(key)).append_range(texts_of(value));
    if (spark_keys.contains(key)) flags.submission.set_unless_given(spark_keys.at(key), join(texts_of(value), ","));
    if (key == "conf") add_conf(flags.submission, "", value);
  }
}

/// Validates the file, and returns its clusters.
Json clusters_in(const ProfileFile& settings) {
  validate(settings.table, settings.file, "");
  Json clusters = settings.table.value("cluster", Json::object());
  for (const auto& [name, cluster] : clusters.items())
    validate(cluster, settings.file, std::format("cluster.{}.", name));
  return clusters;
}

/// A project may use a cluster that the user's own file describes.
void apply_cluster(Flags& flags, const ProfileFile& nearest, const Surroundings& here) {
  Strings names;
  for (const ProfileFile& settings : {nearest, users_file(here)}) {
    const Json clusters = clusters_in(settings);
    if (clusters.contains(flags.profile)) return apply(flags, clusters[flags.profile], settings.file.parent_path());
    for (const auto& [name, cluster] : clusters.items()) names.push_back(name);
  }
  Error error("there is no cluster `{}`", flags.profile);
  if (names.empty()) throw std::move(error).hint("describe it under [cluster.{}] in envship.toml", flags.profile);
  throw std::move(error).hint("did you mean `{}`?", closest(flags.profile, names));
}

}  // namespace

Surroundings Surroundings::of_process() {
  return {Environ::of_process(), fs::current_path(), envship::settings_folder(), envship::state_folder()};
}

Flags with_profile(Flags flags, const Surroundings& here) {
  const ProfileFile nearest = nearest_file(flags, here);
  std::ignore = clusters_in(nearest);
  if (flags.profile.empty()) flags.profile = text_of(nearest.table.value("default-cluster", Json("")));
  if (!flags.profile.empty()) apply_cluster(flags, nearest, here);
  apply(flags, nearest.table, nearest.file.parent_path());
  return flags;
}

std::string server_to_ask(const std::string& flag, const Surroundings& here) {
  if (!flag.empty()) return flag;
  const auto named = here.variables.get("ENVSHIP_SERVER");
  return named ? *named : with_profile({}, here).server;
}

std::string server_to_submit_to(const Flags& flags, const Surroundings& here) {
  if (!flags.server.empty()) return flags.server;
  const Flags merged = with_profile(flags, here);
  // The variable is set once for every project, so it gives way to a master that this one names.
  const bool says_nothing = merged.server.empty() && merged.submission.get("spark.master").empty();
  return says_nothing ? here.variables.get("ENVSHIP_SERVER").value_or("") : merged.server;
}

}  // namespace envship::config
