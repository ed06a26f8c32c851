// The python_env.yaml of an MLflow project or model. Its conda.yaml is an environment.yml by another name.
#include "describe/formats.hpp"
#include "describe/yaml.hpp"
#include "document/documents.hpp"

namespace envship::describe {
namespace {

void read_python_env(const fs::path& file, const Choices&, Description& into) {
  Requirements& requirements = into.requirements;
  const Json document = parse_yaml(read_text(file), file);
  if (!document.is_object())
    throw Error("{} has no `python` and no `dependencies`", file).hint("check the indentation");
  const Strings known{"python", "build_dependencies", "dependencies"};
  for (const auto& [key, value] : document.items()) {
    if (!std::ranges::contains(known, lower(key)))
      throw Error("{} has the unknown key `{}`", file, key).hint("did you mean `{}`?", closest(key, known));
    if (lower(key) == "python") {
      // MLflow notes the very release that trained the model, and conda-forge does not have every one.
      requirements.requires_python = std::format("=={}.*", Version(value.get<std::string>()).series().str());
      requirements.python_is_only_usual = true;
    } else {
      for (const Json& line : value) requirements.add(line.get<std::string>(), file, file.parent_path());
    }
  }
}

}  // namespace

const Format python_env_format{
    .usual_names = {"python_env.yaml"},
    .recognises = [](const fs::path&,
                     std::string_view name) { return one_of(name, {"python_env.yaml", "python_env.yml"}); },
    .read = read_python_env};

}  // namespace envship::describe
