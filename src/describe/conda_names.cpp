#include "describe/conda_names.hpp"

#include "base/file.hpp"
#include "base/text.hpp"

namespace envship::describe {
namespace {

std::vector<fs::path> conda_prefixes(const Environ& variables) {
  const fs::path home = variables.get("HOME").value_or("/");
  std::vector<fs::path> roots;
  if (const auto root = variables.get("MAMBA_ROOT_PREFIX")) roots.emplace_back(*root);
  if (const auto conda = variables.get("CONDA_EXE")) roots.push_back(fs::path(*conda).parent_path().parent_path());
  for (const auto* name : {".conda", "miniforge3", "miniconda3", "anaconda3", "micromamba", ".local/share/mamba"})
    roots.push_back(home / name);
  std::vector<fs::path> found;
  for (const auto* name : {"CONDA_ENVS_PATH", "CONDA_ENVS_DIRS"}) {
    for (const auto& folder : split(variables.get(name).value_or(""), ":")) found.append_range(list_folder(folder));
  }
  for (const fs::path& root : roots) found.append_range(list_folder(root / "envs"));
  found.append_range(split(try_read_file(home / ".conda/environments.txt").value_or(""), "\n"));
  found.append_range(roots);
  std::erase_if(found, [](const fs::path& folder) {
    std::error_code unreadable;
    return !fs::exists(folder / "conda-meta", unreadable);
  });
  return found;
}

}  // namespace

std::optional<fs::path> conda_prefix_named(const std::string& name, const Environ& variables) {
  for (const fs::path& folder : conda_prefixes(variables)) {
    if (name == "base" ? fs::exists(folder / "condabin") : folder.filename() == name) return folder;
  }
  return std::nullopt;
}

}  // namespace envship::describe
