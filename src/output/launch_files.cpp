#include "output/launch_files.hpp"

#include "base/helpers.hpp"
#include "bundle/project_layout.hpp"
#include "bundle/seal.hpp"
#include "environment/portable.hpp"
#include "environment/selection.hpp"

namespace envship::output {
namespace {

constexpr std::string_view activate_script =
#include "output/activate.sh.inc"
    ;
constexpr std::string_view unpack_script =
#include "output/conda_unpack.py.inc"
    ;

std::string activate(const bundle::Manifest& manifest) {
  auto variables = manifest.variables;
  if (!variables.contains("CONDA_PREFIX")) variables["VIRTUAL_ENV"] = bundle::placeholder;
  variables["PATH"] = join(split(std::format("{}/bin:{}", bundle::placeholder, variables["PATH"]), ":"), ":");
  std::string settings;
  for (const auto& [name, value] : variables) {
    if (shell_quote(name) != name || name.find_first_of("-+=/.,:@%") != std::string::npos) continue;
    const std::string quoted =
        "'" + replace_all(replace_all(value, "'", R"('\'')"), bundle::placeholder, R"('"$_envship_prefix"')") + "'";
    if (name == "SSL_CERT_FILE") settings += R"([ -n "${SSL_CERT_FILE:-}" ] || )";
    settings += std::format(
        "_envship_set {} {}{}\n", name, quoted,
        one_of(name, {"PATH", "PYTHONPATH", "LD_LIBRARY_PATH"}) ? std::format("\"${{{0}:+:${0}}}\"", name) : "");
  }
  return replace_all(activate_script, "# SETTINGS\n", settings);
}

}  // namespace

Json embedded_prefixes(std::span<const Item> items) {
  Json files = Json::array();
  for (const bundle::Entry& entry : items | std::views::transform(&Item::entry)) {
    if (entry.relocation == bundle::Relocation::none) continue;
    Json slots = Json::array();
    for (const bundle::Slot& slot : entry.slots) slots.push_back({slot.offset, slot.size});
    files.push_back(Json::array({entry.path, slots}));
  }
  return files;
}

void point_at_project(std::map<std::string, std::string>& variables, const ProjectFolders& folders) {
  variables["ENVSHIP_MOUNT"] = folders.job;
  if (folders.top.empty()) {
    variables["PYTHONPATH"] = join(split(variables["PYTHONPATH"] + ":" + folders.job, ":"), ":");
  } else {
    variables[bundle::project_folder_variable] = folders.top;
  }
}

std::vector<Item> launch_files(const bundle::Manifest& manifest, const std::optional<Json>& embedded) {
  const std::string seal = encode(bundle::Seal{.manifest = manifest, .layers = bundle::Seal::Layers::unpacked});
  std::vector<Item> items{
      Item::with_text("bin/python", read_file(launcher_for(manifest.arch)) + seal, Kind::executable),
      {.entry = {.path = "bin/python3", .kind = Kind::link, .target = "python"}},
      Item::with_text("bin/activate", activate(manifest)),
      Item::with_text("bin/deactivate", "deactivate\n")};
  if (embedded) {
    const std::string settings = to_text({{"movable", movable_prefix()}, {"files", *embedded}});
    const std::string script = replace_all(unpack_script, R"({"movable": "", "files": []})", settings);
    items.push_back(Item::with_text("bin/conda-unpack", script_opening() + script, Kind::executable));
  }
  return items;
}

}  // namespace envship::output
