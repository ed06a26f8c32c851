// A script's own requirements (PEP 723).
#include "describe/script.hpp"

#include "describe/dependency_table.hpp"
#include "describe/formats.hpp"
#include "document/documents.hpp"

namespace envship::describe {
namespace {

std::string_view option_for(const Json& index) {
  if (index.value("format", "") == "flat") return "find-links";
  return index.value("default", false) ? "index-url" : "extra-index-url";
}

/// uv's resolver for requirements does not read these from a script.
void add_uv_settings(Requirements& requirements, const Json& settings, const fs::path& script) {
  const auto add = [&](const std::string& line, Role role = Role::requirement) {
    requirements.add(line, script, script.parent_path(), role);
  };
  for (const std::string option : {"index-url", "extra-index-url", "find-links"}) {
    for (const Json& value : at_path(settings, "/" + option))
      add(std::format("--{} {}", option, value.get<std::string>()));
  }
  if (at_path(settings, "/no-index") == true) add("--no-index");
  for (const Json& index : at_path(settings, "/index")) {
    const std::string url = index.value("url", "");
    if (index.contains("name"))
      requirements.indexes.list.push_back({.name = index["name"], .url = url, .is_explicit = true});
    if (!index.value("explicit", false)) add(std::format("--{} {}", option_for(index), url));
  }
  for (const Json& line : at_path(settings, "/constraint-dependencies")) add(line, Role::constraint);
  for (const Json& line : at_path(settings, "/override-dependencies")) requirements.overrides.push_back(line);
  if (settings.contains("exclude-newer"))
    requirements.build_arguments.push_back("--exclude-newer=" + settings.value("exclude-newer", ""));
  add_table(requirements, at_path(settings, "/sources"), script);
}

void read_script(const fs::path& script, const Choices&, Description& into) {
  Requirements& requirements = into.requirements;
  const auto block = script_block(script);
  if (!block)
    throw Error("{} has no `# /// script` block", script).hint("add one (PEP 723), or name a requirements file");
  const Strings known{"dependencies", "requires-python", "tool"};
  for (const auto& [key, value] : block->items()) {
    if (!std::ranges::contains(known, key) && !block->contains("dependencies"))
      throw Error("{}: the script block has the unknown key `{}`", script, key)
          .hint("did you mean `{}`?", closest(key, known));
  }
  for (const Json& line : at_path(*block, "/dependencies"))
    requirements.add(line.get<std::string>(), script, script.parent_path());
  add_uv_settings(requirements, at_path(*block, "/tool/uv"), script);
  requirements.requires_python = block->value("requires-python", "");
}

}  // namespace

std::optional<Json> script_block(const fs::path& script) {
  std::string toml;  // With a line for each of the script's, so that errors give the right number.
  bool inside = false;
  for (const std::string& line : lines(read_text(script))) {
    if (inside && trim(line) == "# ///") return parse_toml(toml, script.native());
    if (inside && !line.starts_with('#') && !trim(line).empty()) break;
    toml += (inside && !line.empty() ? line.substr(1) : "") + "\n";
    inside = inside || (line.starts_with('#') && trim(line) == "# /// script");
  }
  if (inside) throw Error("{}: the `# /// script` block is not closed", script).hint("end it with a line `# ///`");
  return std::nullopt;
}

const Format script_format{.recognises = [](const fs::path&, std::string_view name) { return name.ends_with(".py"); },
                           .read = read_script};

}  // namespace envship::describe
