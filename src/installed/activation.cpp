#include "installed/activation.hpp"

#include "base/process.hpp"
#include "base/secrets.hpp"
#include "document/documents.hpp"
#include "environment/portable.hpp"

namespace envship::installed {
namespace {

using VariableMap = std::map<std::string, std::string>;

VariableMap run_scripts(const fs::path& prefix) {
  Command shell{.arguments = {"bash", "--noprofile", "--norc", "-c",
                              R"(for script; do . "$script" >&2; done; exec /usr/bin/env -0)", "activate"},
                .variables = {{"CONDA_PREFIX", prefix}, {"PATH", prefix.native() + "/bin:/usr/bin:/bin"}},
                .inherit_variables = false};
  const std::size_t fixed = shell.arguments.size();
  for (const fs::path& script : list_folder(prefix / "etc/conda/activate.d")) {
    if (script.extension() == ".sh") shell.arguments.push_back(script);
  }
  VariableMap variables;
  if (shell.arguments.size() == fixed) return variables;
  for (const auto& entry : split(run_or_throw(shell, std::format("activate {}", prefix)), std::string_view("\0", 1))) {
    const auto [name, value] = cut(entry, "=");
    const bool bookkeeping =
        one_of(name, {"PWD", "OLDPWD", "SHLVL"}) || name.starts_with('_') || name.contains("BACKUP");
    if (!bookkeeping) variables[name] = value;
  }
  Strings added = split(variables["PATH"], ":");
  std::erase_if(added, [&](const fs::path& folder) { return !is_inside(folder, prefix) || folder == prefix / "bin"; });
  variables["PATH"] = join(added, ":");
  if (added.empty()) variables.erase("PATH");
  return variables;
}

}  // namespace

VariableMap activation_variables(const fs::path& prefix, const Strings& spellings) {
  VariableMap variables = run_scripts(prefix);
  variables["CONDA_PREFIX"] = prefix;
  const auto add = [&](const Json& table) {
    for (const auto& [name, value] : table.items())
      variables[name] = value.is_string() ? value.get<std::string>() : to_text(value);
  };
  for (const fs::path& file : list_folder(prefix / "etc/conda/env_vars.d")) add(read_json(file));
  if (fs::exists(prefix / "conda-meta/state")) add(at_path(read_json(prefix / "conda-meta/state"), "/env_vars"));
  for (std::string& value : variables | std::views::values)
    value = replace_prefixes(value, spellings, bundle::placeholder);
  return variables;
}

bool is_activation_with_secret(const File& file) {
  const bool is_hook = starts_with_any(
      file.path, {"etc/conda/", "bin/preactivate", "bin/postactivate", "bin/predeactivate", "bin/postdeactivate"});
  if (!is_hook || !fs::is_regular_file(file.source) || file.path.starts_with("etc/conda/test-files/")) return false;
  // Each shell, and JSON, spells an assignment in its own way. In all of them the value follows the name.
  return std::ranges::any_of(lines(file.content()), [](const std::string& line) {
    const Strings words = split(line, " \t=:\"',{}");
    return secrecy_of("", line) == Secrecy::certain ||
           std::ranges::any_of(words | std::views::pairwise, [](const auto& pair) {
             const auto& [name, value] = pair;
             return name.contains('_') && secrecy_of(name, value) == Secrecy::certain;
           });
  });
}

Strings remove_secrets(VariableMap& variables) {
  Strings warnings;
  for (const auto& [name, value] : auto(variables)) {
    if (secrecy_of(name, value) != Secrecy::certain) continue;
    warnings.push_back(
        std::format("leaving out the variable {0}, which holds a secret; export it, and pass --secret {0}", name));
    variables.erase(name);
  }
  return warnings;
}

}  // namespace envship::installed
