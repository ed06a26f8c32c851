#include "describe/conda_file.hpp"

#include <yaml-cpp/yaml.h>

#include "describe/formats.hpp"
#include "describe/other_systems.hpp"
#include "document/documents.hpp"

namespace envship::describe {
namespace {

// Comments, which conda itself passes over.
constexpr std::string_view variable_mark = "# variable: ";
constexpr std::string_view model_mark = "# model: ";
constexpr std::string_view wheels_mark = "# wheels: ";

YAML::Node section(const YAML::Node& document, std::string_view name) {
  for (const auto& entry : document) {
    if (lower(entry.first.as<std::string>()) == name) return entry.second;
  }
  return {};
}

std::string place_of(const YAML::Node& node, const fs::path& path) {
  return std::format("{}:{}", path, node.Mark().line + 1);
}

/// A section that is absent or empty has no entries. Any other shape is a slip, which must not pass as "none".
YAML::Node section_of_kind(const YAML::Node& parent, std::string_view name, YAML::NodeType::value kind,
                           const fs::path& path) {
  const YAML::Node node = section(parent, name);
  if (node.IsNull() || node.Type() == kind) return node;
  const bool is_list = kind == YAML::NodeType::Sequence;
  throw Error("{}: `{}` must be a {}", place_of(node, path), name, is_list ? "list" : "mapping")
      .hint("write each entry on a line of its own, as `{}`", is_list ? "- name" : "NAME: value");
}

void read_dependency(const YAML::Node& entry, const fs::path& path, CondaPackages& file, Requirements& requirements) {
  const std::string key = entry.IsMap() && entry.size() == 1 ? lower(entry.begin()->first.Scalar()) : "";
  if (key == "pip") {
    for (const YAML::Node& line : section_of_kind(entry, "pip", YAML::NodeType::Sequence, path))
      requirements.add(line.as<std::string>(), place_of(line, path), path.parent_path());
  }
  if (entry.IsNull() || one_of(key, {"pip", "sel(win)", "sel(osx)"})) return;
  if (entry.IsMap() && !one_of(key, {"sel(linux)", "sel(unix)"})) {
    throw Error("{}: expected a package, or `pip:` and a list", place_of(entry, path))
        .hint("write a version as name=1.2, and indent pip's packages below `- pip:`");
  }
  const auto spec = (entry.IsMap() ? entry.begin()->second : entry).as<std::string>();
  if (is_for_another_system(conda_name_in(spec))) {
    requirements.foreign.push_back(conda_name_in(spec));
    file.is_from_another_system = true;
  } else {
    file.specs.push_back(spec);
  }
}

/// The pip section goes to the requirements.
void read_environment_yml(const fs::path& path, const Choices&, Description& into) {
  try {
    const YAML::Node document = YAML::Load(read_text(path));
    if (!document.IsMap() || !section(document, "dependencies").IsSequence()) {
      throw Error("{} has no list of `dependencies`", path)
          .hint("check the indentation; each package is a line `  - name`");
    }
    if (const YAML::Node pip = section(document, "pip"); !pip.IsNull())
      throw Error("{}: `pip` is outside `dependencies`", place_of(pip, path))
          .hint("make it an entry `- pip:` of that list");
    CondaPackages file{.name = section(document, "name").as<std::string>("environment")};
    const auto prefix = section(document, "prefix").as<std::string>("");
    file.is_from_another_system = starts_with_any(prefix, {"/Users/", "/opt/homebrew/"}) || prefix.contains(":\\");
    Strings channels;
    for (const YAML::Node& channel : section_of_kind(document, "channels", YAML::NodeType::Sequence, path))
      channels.push_back(channel.as<std::string>());
    std::erase(channels, "nodefaults");
    if (!channels.empty()) file.channels = channels;
    for (const YAML::Node& entry : section(document, "dependencies"))
      read_dependency(entry, path, file, into.requirements);
    for (const auto& entry : section_of_kind(document, "variables", YAML::NodeType::Map, path))
      file.variables[entry.first.as<std::string>()] = entry.second.Scalar();
    into.conda = std::move(file);
  } catch (const YAML::Exception& error) {
    throw Error("{}:{}: {}", path, error.mark.line + 1, error.msg).hint("correct the YAML on that line");
  }
}

void read_explicit_list(const fs::path& path, const Choices& choices, Description& into) {
  CondaPackages file{.is_explicit = true};
  const std::string subdir = "/" + choices.platform.conda_subdir() + "/";
  for (const auto& [index, raw] : std::views::enumerate(lines(read_text(path)))) {
    const std::string line(trim(raw));
    if (line.starts_with(variable_mark)) file.variables.insert(cut(line.substr(variable_mark.size()), "="));
    if (line.starts_with(model_mark)) into.models.insert(cut(line.substr(model_mark.size()), "="));
    if (line.starts_with(wheels_mark))
      into.lock = {LockFile::Syntax::pylock, path.parent_path() / line.substr(wheels_mark.size())};
    if (line.empty() || starts_with_any(line, {"#", "@"})) continue;
    if (contains_any(line, {"/osx-", "/win-", "/linux-"}) && !line.contains(subdir)) {
      throw Error("{}:{}: this package is not for {}", path, index + 1, trim(subdir, "/"))
          .hint("an explicit list is for one platform; use `conda env export --from-history` instead");
    }
    file.specs.push_back(split(line).front());
  }
  into.conda = std::move(file);
}

/// conda-lock names the files that it has read.
std::optional<LockBeside> lock_of_environment_yml(const fs::path& file) {
  const fs::path lock = file.parent_path() / "conda-lock.yml";
  const bool is_its =
      fs::exists(lock) && cut(read_text(lock), "\npackage:").first.contains("- " + file.filename().native());
  return is_its ? std::optional(LockBeside{&conda_lock_format, lock}) : std::nullopt;
}

bool is_explicit_list(const fs::path& file, std::string_view) {
  return std::ranges::any_of(lines(read_text(file)),
                             [](const std::string& line) { return lower(trim(line)) == "@explicit"; });
}

}  // namespace

std::string conda_name_in(std::string_view spec) {
  if (spec.contains("::")) spec.remove_prefix(spec.rfind("::") + 2);
  return lower(spec.substr(0, spec.find_first_of(" =<>!~[")));
}

std::string conda_versions_in(std::string_view spec) {
  if (spec.contains("::")) spec.remove_prefix(spec.rfind("::") + 2);
  Strings choices = split(cut(spec.substr(conda_name_in(spec).size()), "[").first, "|");
  for (std::string& choice : choices) {
    if (!starts_with_any(choice, {"<", ">", "!", "~", "=="}))
      choice = std::format("=={}.*", trim(split(choice + " *", "= ").front(), ".*"));
  }
  return join(choices, "|");
}

std::pair<std::string, std::string> conda_package_at(const std::string& address) {
  const std::string file = fs::path(cut(address, "#").first).filename();
  const std::string without_build = file.substr(0, file.rfind('-'));
  const std::size_t dash = without_build.rfind('-');
  return {without_build.substr(0, dash), without_build.substr(dash + 1)};
}

const Format environment_yml_format{.usual_names = {"environment.yml", "environment.yaml", "conda.yaml", "conda.yml"},
                                    .recognises =
                                        [](const fs::path& file, std::string_view name) {
                                          return ends_with_any(name, {".yml", ".yaml"}) &&
                                                 !conda_lock_format.recognises(file, name);
                                        },
                                    .read = read_environment_yml,
                                    .lock_beside = lock_of_environment_yml};

const Format explicit_list_format{.recognises = is_explicit_list, .read = read_explicit_list, .is_lock = true};

std::string write_explicit_list(const Lock& lock, const fs::path& pylock) {
  std::string text;
  for (const auto& [name, value] : lock.variables) text += std::format("{}{}={}\n", variable_mark, name, value);
  for (const auto& [model, commit] : lock.models) text += std::format("{}{}={}\n", model_mark, model, commit);
  if (!pylock.empty()) text += std::format("{}{}\n", wheels_mark, pylock);
  return std::format("{}@EXPLICIT\n{}\n", text, join(lock.conda_packages, "\n"));
}

}  // namespace envship::describe
