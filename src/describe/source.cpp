#include "describe/source.hpp"

#include "bundle/manifest.hpp"
#include "bundle/seal.hpp"
#include "describe/pyproject.hpp"
#include "document/documents.hpp"
#include "environment/elf.hpp"

namespace envship::source {
namespace {

using enum Origin::Kind;

/// A project's lock, where it has one, stands for the project.
Origin project_in(const fs::path& folder) {
  const fs::path file = folder / "pyproject.toml";
  if (fs::exists(folder / "uv.lock")) return {uv_lock, folder / "uv.lock", file};
  if (fs::exists(folder / "poetry.lock")) return {poetry_lock, folder / "poetry.lock"};
  // Any other may be a script's, or an export that leaves the project itself out.
  if (try_read_file(folder / "pylock.toml").value_or("").contains(R"(locks = "pyproject.toml")"))
    return {pylock, folder / "pylock.toml", file};
  return {project, file};
}

bool is_program(const fs::path& path) {
  const Fd file(path);
  return file.size() > elf_magic.size() && file.read(0, elf_magic.size()) == elf_magic;
}

Origin classify_file(const fs::path& path) {
  const std::string name = lower(path.filename().native());
  if (path.filename() == "pyproject.toml") return project_in(path.parent_path());
  if (name == "pyproject.toml") return {project, path};
  if (name == "uv.lock") return {uv_lock, path};
  if (name == "poetry.lock") return {poetry_lock, path};
  if (name == "pipfile.lock") return {pipfile_lock, path};
  if (name == "pipfile") {
    const fs::path lock = path.native() + ".lock";
    return fs::exists(lock) ? Origin{pipfile_lock, lock} : Origin{pipfile, path};
  }
  if (name.ends_with(".toml")) return {read_toml(path).contains("lock-version") ? pylock : project, path};
  if (ends_with_any(name, {".yml", ".yaml"})) return {environment_yml, path};
  if (name.ends_with(".py")) return {script, path};
  if (name.ends_with(".pex") && !is_program(path)) return {pex, path};
  if (name == "manifest.json") return {Origin::Kind::bundle, path.parent_path()};
  if (ends_with_any(name,
                    {".tar", ".gz", ".tgz", ".bz2", ".tbz2", ".xz", ".txz", ".zst", ".tzst", ".zip", ".parcel"})) {
    return {archive, path};
  }
  if (is_program(path)) {
    const auto seal = bundle::read_seal(Fd(path));
    if (seal && seal->layers == bundle::Seal::Layers::unpacked) return {prefix, path.parent_path().parent_path()};
    if (seal || fs::exists(path.parent_path() / "manifest.json")) return {Origin::Kind::bundle, path};
    if (!name.starts_with("python"))
      throw Error("{} is a program that holds no environment", path)
          .hint("if envship made it, it was cut short: copy it again");
    return {interpreter, path};
  }
  const auto is_marker = [](const std::string& line) { return lower(trim(line)) == "@explicit"; };
  return {std::ranges::any_of(lines(read_text(path)), is_marker) ? explicit_list : requirements, path};
}

std::optional<Origin> described_in(const fs::path& folder) {
  if (fs::exists(folder / "pyproject.toml") && declares_dependencies(read_toml(folder / "pyproject.toml"))) {
    return project_in(folder);
  }
  std::map<std::string, fs::path> files;
  for (const fs::path& file : list_folder(folder)) files.emplace(lower(file.filename().native()), file);
  std::optional<Origin> origin;
  for (const auto* name : {"requirements.txt", "pipfile", "pipfile.lock", "environment.yml", "environment.yaml"}) {
    if (!origin && files.contains(name)) origin = classify_file(files[name]);
  }
  if (!files.contains("pylock.toml")) return origin;
  return Origin{pylock, files["pylock.toml"], origin ? origin->path : fs::path()};
}

Origin classify_folder(const fs::path& folder) {
  if (fs::exists(folder / "conda-meta") || fs::exists(folder / "pyvenv.cfg") || fs::exists(folder / ".envship")) {
    return {prefix, folder};
  }
  if (fs::exists(folder / "manifest.json")) return {Origin::Kind::bundle, folder};
  if (fs::exists(folder / "PEX-INFO")) return {pex, folder};
  if (fs::exists(folder / "bin/conda-unpack")) return {prefix, folder};
  if (fs::exists(folder / "bin/python3")) return {interpreter, folder / "bin/python3"};
  if (const auto origin = described_in(folder)) return *origin;
  if (fs::exists(folder / "pyproject.toml")) return project_in(folder);
  throw Error("{} is not an environment, and holds no file that describes one", folder)
      .hint("name a venv, a conda environment, a requirements file, a pyproject.toml or an environment.yml");
}

std::vector<fs::path> conda_environments() {
  const fs::path home = variable("HOME").value_or("/");
  std::vector<fs::path> roots;
  if (const auto root = variable("MAMBA_ROOT_PREFIX")) roots.emplace_back(*root);
  if (const auto conda = variable("CONDA_EXE")) roots.push_back(fs::path(*conda).parent_path().parent_path());
  for (const auto* name : {".conda", "miniforge3", "miniconda3", "anaconda3", "micromamba", ".local/share/mamba"})
    roots.push_back(home / name);
  std::vector<fs::path> found;
  for (const auto& folder :
       split(variable("CONDA_ENVS_PATH").value_or("") + ":" + variable("CONDA_ENVS_DIRS").value_or(""), ":")) {
    found.append_range(list_folder(folder));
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

std::optional<Origin> conda_environment_named(const std::string& name) {
  for (const fs::path& folder : conda_environments()) {
    if (name == "base" ? fs::exists(folder / "condabin") : folder.filename() == name) return Origin{prefix, folder};
  }
  return std::nullopt;
}

}  // namespace

std::string Origin::describe() const {
  if (kind == nothing) return "a bare interpreter, as no requirements were found";
  if (kind == node_python) return "the nodes' own Python";
  if (kind == published) return path;
  const fs::path here = fs::current_path();
  const fs::path shown = is_inside(path, here) && path != here ? path.lexically_relative(here) : path;
  return kind == script ? std::format("the script block of {}", shown) : shown.native();
}

std::vector<fs::path> enclosing_folders(const fs::path& start) {
  std::vector<fs::path> folders{full_path(start)};
  while (folders.back().has_relative_path() && folders.back() != variable("HOME").value_or("/") &&
         !fs::exists(folders.back() / ".git")) {
    // Anyone can leave a requirements.txt in /tmp.
    const fs::path parent = folders.back().parent_path();
    if ((fs::status(parent).permissions() & fs::perms::sticky_bit) != fs::perms::none) break;
    folders.push_back(parent);
  }
  return folders;
}

Origin unlocked(const Origin& origin) {
  if (origin.locks.empty()) return origin;
  return origin.locks.extension() == ".toml" ? Origin{project, origin.locks} : classify_file(origin.locks);
}

std::optional<Origin> active_environment() {
  const auto active = variable("VIRTUAL_ENV").or_else([] { return variable("CONDA_PREFIX"); });
  return active.transform([](const std::string& folder) { return Origin{prefix, full_path(folder)}; });
}

Origin find_conda_name(const std::string& name) {
  if (const auto origin = conda_environment_named(name)) return *origin;
  throw Error("there is no conda environment named `{}`", name).hint("`conda env list` shows them; a path works too");
}

Origin find_origin(const std::string& env, const std::optional<fs::path>& job) {
  if (env == "node-python") return {node_python};
  if (env.contains("://")) return {published, env};
  if (!env.empty()) {
    const fs::path path = full_path(expand_home(env));
    if (path.parent_path().filename() == "envs" && path.extension() == ".json")
      return {published, "file://" + path.native()};
    if (fs::is_directory(path)) return classify_folder(path);
    if (fs::exists(path)) return classify_file(path);
    if (const auto origin = conda_environment_named(env)) return *origin;
    throw Error("{} is not a file, a folder or the name of a conda environment", env)
        .hint("--env takes a requirements, project or lock file, an environment, an artifact or a published URI");
  }
  if (job && script_block(*job)) return {script, *job};
  for (const fs::path& folder : enclosing_folders(job ? job->parent_path() : fs::current_path())) {
    if (const auto origin = described_in(folder)) return *origin;
  }
  return active_environment().value_or(Origin());
}

}  // namespace envship::source
