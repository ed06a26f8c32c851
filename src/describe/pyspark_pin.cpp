#include "describe/pyspark_pin.hpp"

#include "base/file.hpp"
#include "describe/conda_file.hpp"
#include "describe/source_tree.hpp"
#include "environment/environment.hpp"

namespace envship::describe {
namespace {

/// What a build backend would read is looked through as text, since building takes seconds.
Strings lines_for_backend(const fs::path& folder) {
  const SourceTree tree(folder);
  Strings found = tree.states_dependencies() ? Strings() : tree.quoted();
  for (const std::string& word : auto(found)) {
    if (word.ends_with(".txt") && word.contains("requirements"))
      found.append_range(split(try_read_file(folder / word).value_or(""), "\n#"));
  }
  return found;
}

std::string pin_in(const Description& description) {
  if (!description.locked_pyspark.empty()) return "==" + description.locked_pyspark;
  for (const std::string& spec : description.conda ? description.conda->specs : Strings()) {
    if (description.conda->is_explicit && conda_package_at(spec).first == "pyspark")
      return "==" + conda_package_at(spec).second;
    if (conda_name_in(spec) == "pyspark") return conda_versions_in(spec);
  }
  const Requirements& requirements = description.requirements;
  Strings lines = requirements.asked();
  lines.append_range(requirements.constraints | std::views::transform(&Requirements::Line::text));
  if (std::ranges::contains(requirements.local_paths, requirements.folder))
    lines.append_range(lines_for_backend(requirements.folder));
  std::set<std::string> limits;
  for (const std::string& line : lines) {
    if (name_in(line) == "pyspark" && !versions_in(line).empty()) limits.insert(versions_in(line));
  }
  return join({std::from_range, limits}, ",");
}

}  // namespace

std::string pyspark_pin(const Source& source, const Choices& choices) {
  if (source.kind == Source::Kind::prefix) {
    const auto installed = expand_glob(source.path / "lib/python3*/site-packages/pyspark-*.dist-info");
    return installed.empty() ? "" : "==" + cut(installed.front().stem().native(), "-").second;
  }
  const std::string asked = pin_in(read(source.unlocked(), choices));
  const std::string locked = source.locks.empty() ? "" : pin_in(read(source, choices));
  return locked.starts_with("==") && Version(locked.substr(2)).satisfies(asked) ? locked : asked;
}

}  // namespace envship::describe
