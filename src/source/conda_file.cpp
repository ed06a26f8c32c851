#include "source/conda_file.hpp"

#include <yaml-cpp/yaml.h>

#include "environment/documents.hpp"

namespace envship::source {
namespace {

// Comments, which conda itself passes over.
constexpr std::string_view variable_mark = "# variable: ";
constexpr std::string_view wheels_mark = "# wheels: ";

bool is_for_another_system(const std::string& name) {
  return name.contains("_osx-") || starts_with_any(name, {"pyobjc", "vs201", "vs202", "m2w64-", "msys2-"}) ||
         one_of(name, {"appnope", "appscript", "pywin32", "pywinpty", "winpty", "win_inet_pton", "wincertstore", "vc",
                       "vc14_runtime", "ucrt"});
}

YAML::Node section(const YAML::Node& document, std::string_view name) {
  for (const auto& entry : document) {
    if (lower(entry.first.as<std::string>()) == name) return entry.second;
  }
  return {};
}

void read_dependencies(const YAML::Node& dependencies, const fs::path& path, CondaFile& file,
                       Requirements& requirements) {
  const auto place_of = [&](const YAML::Node& node) { return std::format("{}:{}", path, node.Mark().line + 1); };
  for (const YAML::Node& entry : dependencies) {
    if (entry.IsNull()) continue;
    if (entry.IsMap()) {
      const YAML::Node pip = section(entry, "pip");
      if (!pip.IsSequence() && !entry["pip"])
        throw Error("{}: expected a package, or `pip:` and a list", place_of(entry))
            .hint("write a version as name=1.2");
      for (const YAML::Node& line : pip) requirements.add(line.as<std::string>(), place_of(line), path.parent_path());
      continue;
    }
    const auto spec = entry.as<std::string>();
    if (is_for_another_system(conda_name_in(spec))) {
      requirements.problems.push_back(std::format("{}: {} does not exist for Linux", place_of(entry), spec));
    } else {
      file.request.specs.push_back(spec);
      file.places.push_back(place_of(entry));
    }
  }
}

}  // namespace

std::string conda_name_in(std::string_view spec) {
  if (spec.contains("::")) spec.remove_prefix(spec.rfind("::") + 2);
  return lower(spec.substr(0, spec.find_first_of(" =<>!~[")));
}

CondaFile read_environment_yml(const fs::path& path, Requirements& requirements) {
  try {
    const YAML::Node document = YAML::Load(read_text(path));
    if (!document.IsMap() || !section(document, "dependencies").IsSequence()) {
      throw Error("{} has no list of `dependencies`", path)
          .hint("check the indentation; each package is a line `  - name`");
    }
    CondaFile file{.name = section(document, "name").as<std::string>("environment")};
    Strings channels;
    for (const YAML::Node& channel : section(document, "channels")) channels.push_back(channel.as<std::string>());
    std::erase(channels, "nodefaults");
    if (!channels.empty()) file.request.channels = channels;
    read_dependencies(section(document, "dependencies"), path, file, requirements);
    for (const auto& entry : section(document, "variables"))
      file.variables[entry.first.as<std::string>()] = entry.second.Scalar();
    return file;
  } catch (const YAML::Exception& error) {
    throw Error("{}:{}: {}", path, error.mark.line + 1, error.msg).hint("correct the YAML on that line");
  }
}

CondaFile read_explicit_list(const fs::path& path, const Target& target) {
  CondaFile file{.name = "environment", .request = {.is_explicit = true}};
  const std::string subdir = target.arch == "x86_64" ? "/linux-64/" : "/linux-aarch64/";
  for (const auto& [index, raw] : std::views::enumerate(lines(read_text(path)))) {
    const std::string line(trim(raw));
    if (line.starts_with(variable_mark)) file.variables.insert(cut(line.substr(variable_mark.size()), "="));
    if (line.starts_with(wheels_mark)) file.pylock = path.parent_path() / line.substr(wheels_mark.size());
    if (line.empty() || starts_with_any(line, {"#", "@"})) continue;
    if (contains_any(line, {"/osx-", "/win-", "/linux-"}) && !line.contains(subdir)) {
      throw Error("{}:{}: this package is not for {}", path, index + 1, trim(subdir, "/"))
          .hint("an explicit list is for one platform; use `conda env export --from-history` instead");
    }
    file.request.specs.push_back(split(line).front());
  }
  return file;
}

std::string write_explicit_list(const Strings& urls, const std::map<std::string, std::string>& variables,
                                const fs::path& pylock) {
  std::string text;
  for (const auto& [name, value] : variables) text += std::format("{}{}={}\n", variable_mark, name, value);
  if (!pylock.empty()) text += std::format("{}{}\n", wheels_mark, pylock);
  return std::format("{}@EXPLICIT\n{}\n", text, join(urls, "\n"));
}

}  // namespace envship::source
