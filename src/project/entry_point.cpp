#include "project/entry_point.hpp"

#include "bundle/entry.hpp"
#include "bundle/project_layout.hpp"
#include "document/documents.hpp"

namespace envship::project {
namespace {

const std::map<EntryPoint::Kind, std::string> kind_names{{EntryPoint::Kind::script, "script"},
                                                         {EntryPoint::Kind::module, "module"},
                                                         {EntryPoint::Kind::function, "function"},
                                                         {EntryPoint::Kind::installed_script, "installed script"}};

std::string declared_in_pyproject(const fs::path& file, const std::string& name) {
  if (!fs::exists(file)) return "";
  const Json document = read_toml(file);
  for (const auto* table : {"/project/scripts", "/project/gui-scripts", "/tool/poetry/scripts"}) {
    const Json& scripts = at_path(document, table);
    if (!scripts.contains(name)) continue;
    const Json& script = scripts[name];
    return script.is_string() ? script.get<std::string>() : script.value("callable", script.value("reference", ""));
  }
  return "";
}

/// setup.cfg and setup.py both spell it "name = module:function", on a line or in a string.
std::string declared_for_setuptools(const fs::path& file, const std::string& name) {
  if (!fs::exists(file)) return "";
  for (const std::string& piece : split(read_text(file), "\n'\"")) {
    const auto [left, target] = cut(piece, "=");
    if (trim(left) == name && target.contains(':')) return target;
  }
  return "";
}

EntryPoint console_script(const std::string& name, const fs::path& root) {
  if (name.contains('/'))
    throw Error("--entry-point {} is not the name of a console script", name).hint("give a script's path with no flag");
  for (const std::string& target :
       {declared_in_pyproject(root / "pyproject.toml", name), declared_for_setuptools(root / "setup.cfg", name),
        declared_for_setuptools(root / "setup.py", name)}) {
    const auto [module, function] = cut(cut(target, "[").first, ":");
    if (!function.empty())
      return {EntryPoint::Kind::function, name, std::string(trim(module)), std::string(trim(function))};
  }
  return {EntryPoint::Kind::installed_script, name};
}

EntryPoint module_named(const std::string& name) {
  const bool is_dotted_name = join(split(name, "./ "), ".") == name && !name.ends_with(".py");
  if (is_dotted_name) return {EntryPoint::Kind::module, name, name};
  const std::string likely = join(split(name.ends_with(".py") ? name.substr(0, name.size() - 3) : name, "./ "), ".");
  throw Error("-m {} is not the name of a module", name)
      .hint("write it as -m {}, or give the file with no flag", likely);
}

}  // namespace

std::string EntryPoint::title() const { return kind == Kind::script ? std::string(name_of(name)) : name; }

std::string EntryPoint::starter_name() const { return "envship-" + title() + (title().ends_with(".py") ? "" : ".py"); }

std::string EntryPoint::starter_text() const {
  // A JSON string is a Python string too.
  std::string call = std::format("run_script({})", to_text(name));
  if (kind == Kind::module) call = std::format("run_module({})", to_text(name));
  if (kind == Kind::installed_script) call = std::format("run_installed_script({})", to_text(name));
  if (kind == Kind::function)
    call = std::format("run_function({}, {}, {})", to_text(name), to_text(module), to_text(function));
  return std::format("import _envship_project\n\n_envship_project.{}\n", call);
}

std::string EntryPoint::file_in_layer() const {
  return kind == Kind::script ? name : joined(bundle::runtime_folder, starter_name());
}

void to_json(Json& json, const EntryPoint& entry) {
  json = {{"kind", kind_names.at(entry.kind)},
          {"name", entry.name},
          {"module", entry.module},
          {"function", entry.function}};
}

void from_json(const Json& json, EntryPoint& entry) {
  entry = {.name = json.at("name"), .module = json.at("module"), .function = json.at("function")};
  for (const auto& [kind, name] : kind_names) {
    if (json.at("kind") == name) entry.kind = kind;
  }
  const bool may_have_folders = entry.kind == EntryPoint::Kind::script;
  if (entry.kind == EntryPoint::Kind::none || !bundle::is_safe_path(entry.name) ||
      (!may_have_folders && entry.name.contains('/')))
    throw Error("{} is not an entry point", to_text(json)).hint("publish the release again");
}

EntryPoint entry_point_of(const config::Code& code, const Place& place) {
  if (code.script) return {EntryPoint::Kind::script, place.script};
  if (!code.module.empty()) return module_named(code.module);
  if (!code.console_script.empty()) return console_script(code.console_script, place.on_disk(place.roots.front()));
  return {};
}

}  // namespace envship::project
