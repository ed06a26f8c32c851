// pixi.toml, and the same tables under [tool.pixi].
#include "describe/pixi.hpp"

#include "describe/conda_file.hpp"
#include "describe/dependency_table.hpp"
#include "describe/formats.hpp"
#include "document/documents.hpp"
#include "environment/environment.hpp"

namespace envship::describe {
namespace {

std::string conda_spec(const std::string& name, const Json& value, const fs::path& file) {
  const Json table = value.is_object() ? value : Json{{"version", value}};
  if (table.contains("path") || table.contains("git") || table.contains("url"))
    throw Error("{}: {} is a conda package that no channel has", file, name)
        .hint("run `pixi lock`, or publish it to a channel");
  const std::string version = table.value("version", "*");
  std::string spec = table.contains("channel") ? table.value("channel", "") + "::" + name : name;
  if (version != "*" || table.contains("build")) spec += " " + join(split(version), "");
  return table.contains("build") ? spec + " " + table.value("build", "") : spec;
}

/// The tables that make up one environment, in the order in which they count.
class PixiEnvironment {
 public:
  PixiEnvironment(const fs::path& file, const Choices& choices) : file_(file), document_(read_toml(file)) {
    const Json& pixi = is_pixi_workspace(document_) ? at_path(document_, "/tool/pixi") : document_;
    const Json workspace = pixi.value("workspace", pixi.value("project", Json()));
    if (!workspace.is_object()) throw Error("{} has no [workspace] table", file).hint("`pixi init` writes one");
    const std::string name = pixi_environment(choices, file);
    const Json& environments = at_path(pixi, "/environments");
    Json chosen = name == "default" && !environments.contains(name)
                      ? Json::array()
                      : named_part(environments, name, "environment", file);
    if (chosen.is_array()) chosen = {{"features", chosen}};
    if (!chosen.value("no-default-feature", false)) {
      add_feature(pixi, choices.platform);
      if (&pixi != &document_) lines_ = document_.value(Json::json_pointer("/project/dependencies"), Strings());
    }
    for (const std::string& feature : chosen.value("features", Strings())) {
      const bool is_standard = add_standard_part(feature);
      if (!is_standard || at_path(pixi, "/feature").contains(feature))
        add_feature(named_part(at_path(pixi, "/feature"), feature, "feature", file), choices.platform);
    }
    add_feature(chosen, choices.platform);
    tables_.push_back({{"channels", at_path(workspace, "/channels")}});
    if (workspace.contains("pypi-options")) tables_.back()["pypi-options"] = workspace["pypi-options"];
  }

  [[nodiscard]] CondaPackages conda() const {
    CondaPackages conda{.channels = {}};
    for (const Json& table : tables_) {
      for (const auto& [name, value] : at_path(table, "/dependencies").items())
        conda.specs.push_back(conda_spec(name, value, file_));
      for (const Json& channel : at_path(table, "/channels"))
        conda.channels.push_back(channel.is_object() ? channel.at("channel") : channel);
      for (const auto& [name, value] : at_path(table, "/activation/env").items()) conda.variables[name] = value;
      if (!at_path(table, "/activation/scripts").empty())
        throw Error("{}: activation scripts cannot run on the nodes", file_)
            .hint("set their variables under [activation.env]");
    }
    return conda;
  }

  void add_wheels(Requirements& requirements, const CondaPackages& conda) const {
    const auto add = [&](const std::string& line) { requirements.add(line, file_, file_.parent_path()); };
    requirements.requires_python = document_.value(Json::json_pointer("/project/requires-python"), "");
    for (const std::string& line : lines_) {
      if (!std::ranges::contains(conda.specs, name_in(line), conda_name_in)) add(line);
    }
    for (const Json& table : tables_) {
      add_table(requirements, at_path(table, "/pypi-dependencies"), file_);
      for (const auto& [option, key] : {std::pair{"index-url", "index-url"},
                                        {"extra-index-url", "extra-index-urls"},
                                        {"find-links", "find-links"}}) {
        for (const Json& place : at_path(table, std::format("/pypi-options/{}", key)))
          add(std::format("--{} {}", option,
                          place.is_object() ? place.value("path", place.value("url", "")) : place.get<std::string>()));
      }
      if (const Json& strategy = at_path(table, "/pypi-options/index-strategy"); strategy.is_string())
        requirements.build_arguments.push_back("--index-strategy=" + strategy.get<std::string>());
      for (const auto& [name, value] : at_path(table, "/pypi-options/dependency-overrides").items())
        requirements.overrides.push_back(requirement_from(name, value));
    }
    // pixi names a package's index by its address.
    for (const std::string& url : requirements.indexes.homes | std::views::values)
      requirements.indexes.list.push_back({.name = url, .url = url, .is_explicit = true});
  }

 private:
  /// What a feature says for the target replaces what it says for every platform.
  void add_feature(const Json& feature, const Platform& platform) {
    Json merged = feature;
    for (const std::string& target : Strings{"unix", "linux", platform.conda_subdir()}) {
      if (const Json& special = at_path(feature, "/target/" + target); special.is_object())
        merged.update(special, true);
    }
    tables_.push_back(std::move(merged));
  }

  /// In a pyproject.toml, each extra and each dependency group is a feature too.
  bool add_standard_part(const std::string& name) {
    bool found = false;
    for (const auto* parts : {"/project/optional-dependencies", "/dependency-groups"}) {
      if (!at_path(document_, parts).contains(name)) continue;
      found = true;
      for (const Json& line : at_path(document_, parts)[name]) {
        if (line.is_string()) {
          lines_.push_back(line);
        } else if (included_.insert(line.value("include-group", "")).second) {
          add_standard_part(line.value("include-group", ""));
        }
      }
    }
    return found;
  }

  fs::path file_;
  Json document_;
  std::vector<Json> tables_;
  Strings lines_;  ///< From the standard tables of a pyproject.toml.
  std::set<std::string> included_;
};

void read_pixi(const fs::path& file, const Choices& choices, Description& into) {
  const PixiEnvironment environment(file, choices);
  into.conda = environment.conda();
  environment.add_wheels(into.requirements, *into.conda);
}

std::optional<LockBeside> lock_of_pixi(const fs::path& file) {
  return LockBeside{&pixi_lock_format, file.parent_path() / "pixi.lock"}.if_there();
}

}  // namespace

const Format pixi_format{.usual_names = {"pixi.toml"},
                         .recognises = [](const fs::path&, std::string_view name) { return name == "pixi.toml"; },
                         .read = read_pixi,
                         .has_extras_and_groups = true,
                         .lock_beside = lock_of_pixi};

bool is_pixi_workspace(const Json& pyproject) {
  return at_path(pyproject, "/tool/pixi/workspace").is_object() || at_path(pyproject, "/tool/pixi/project").is_object();
}

std::string pixi_environment(const Choices& choices, const fs::path& file) {
  Strings names = choices.groups;
  names.append_range(choices.extras);
  if (names.size() > 1) throw Error("only one environment of {} can be shipped", file).hint("name it with one --group");
  return names.empty() ? "default" : names.front();
}

}  // namespace envship::describe
