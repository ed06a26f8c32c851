#include "describe/source.hpp"

#include "base/report.hpp"
#include "bundle/seal.hpp"
#include "describe/conda_names.hpp"
#include "describe/script.hpp"
#include "describe/source_tree.hpp"
#include "environment/elf.hpp"

namespace envship::describe {
namespace {

using SourceKind = Source::Kind;

constexpr std::string_view bare_interpreter = "none";

/// A file's lock, where it has one, stands for the file.
Source with_its_lock(const Format& format, const fs::path& file) {
  const auto lock = format.lock_beside != nullptr ? format.lock_beside(file) : std::nullopt;
  return lock ? Source{SourceKind::file, lock->path, lock->format, file} : Source{SourceKind::file, file, &format};
}

bool is_program(const fs::path& path) {
  const Fd file(path);
  return file.size() > elf_magic.size() && file.read(0, elf_magic.size()) == elf_magic;
}

Source classify_program(const fs::path& path) {
  const auto seal = bundle::read_seal(Fd(path));
  if (seal && seal->layers == bundle::Seal::Layers::unpacked)
    return {SourceKind::prefix, path.parent_path().parent_path()};
  if (seal || fs::exists(path.parent_path() / "manifest.json")) return {SourceKind::bundle, path};
  if (lower(path.filename().native()).starts_with("python")) return {SourceKind::interpreter, path};
  throw Error("{} is a program that holds no environment", path)
      .hint("if envship made it, it was cut short: copy it again");
}

Source classify_file(const fs::path& path) {
  const std::string name = lower(path.filename().native());
  if (name == "manifest.json") return {SourceKind::bundle, path.parent_path()};
  if (ends_with_any(name, {".tar", ".gz", ".tgz", ".bz2", ".tbz2", ".xz", ".txz", ".zst", ".tzst", ".zip", ".parcel"}))
    return {SourceKind::archive, path};
  if (is_program(path)) return classify_program(path);
  if (name.ends_with(".pex")) return {SourceKind::pex, path};
  return with_its_lock(format_of(path), path);
}

std::optional<Source> first_described(const std::map<std::string, fs::path>& files) {
  for (const Format* format : formats()) {
    for (const std::string& name : format->usual_names) {
      if (!files.contains(name)) continue;
      if (format->lists_packages == nullptr || format->lists_packages(files.at(name)))
        return classify_file(files.at(name));
    }
  }
  return std::nullopt;
}

std::optional<Source> described_in(const fs::path& folder) {
  std::map<std::string, fs::path> files;
  for (const fs::path& file : list_folder(folder)) files.emplace(lower(file.filename().native()), file);
  const auto source = first_described(files);
  // A pylock.toml stands for any file beside it but a pyproject.toml, whose lock must say that it is the project's.
  const auto pylock = files.find("pylock.toml");
  if (!source || pylock == files.end() || source->is(pylock_format)) return source;
  if (source->unlocked().is(pyproject_format) || source->unlocked().is(pixi_format)) return source;
  return Source{SourceKind::file, pylock->second, &pylock_format, source->unlocked().path};
}

/// A setup.py may get its dependencies from anywhere, so the word for them need not stand in it.
bool calls_setup(const fs::path& file) {
  const std::string text = try_read_file(file).value_or("");
  return text.contains("setup(") && contains_any(text, {"setuptools", "distutils"});
}

/// Whether the name is that of a job's packages, in a file that envship would not choose by itself.
bool may_list_packages(const fs::path& path) {
  const std::string name = lower(path.filename().native());
  if (contains_any(name, {"dev", "test", "doc", "lint", "build", "-ci", "_ci"})) return false;
  if (name == "requirements") return !list_folder(path).empty();
  return (name.contains("requirement") && ends_with_any(name, {".txt", ".in", ".lock", ".pip"})) ||
         (name.starts_with("environment") && ends_with_any(name, {".yml", ".yaml"}) &&
          read_file(path).contains("dependencies")) ||
         one_of(name, {"uv.lock", "poetry.lock", "pdm.lock", "conda-explicit.txt", "meta.yaml", "recipe.yaml"});
}

/// The last resort is an interpreter alone, and that is right only for a project that lists no packages anywhere.
Source unless_it_lists_packages(const fs::path& start) {
  for (const fs::path& folder : enclosing_folders(start)) {
    if (calls_setup(folder / "setup.py")) return {SourceKind::file, folder / "setup.py", &setuptools_format};
    if (folder != start && folder == expand_home("~")) break;
    const auto files = list_folder(folder);
    if (const auto unread = std::ranges::find_if(files, may_list_packages); unread != files.end()) {
      throw Error("{} seems to list this job's packages, and envship does not choose it by itself", *unread)
          .hint("name the file that does with --env; for an interpreter alone, pass --env {}", bare_interpreter);
    }
  }
  return {};
}

Source classify_folder(const fs::path& folder) {
  const auto has = [&](const char* name) { return fs::exists(folder / name); };
  if (has("conda-meta") || has("pyvenv.cfg") || has(".envship")) return {SourceKind::prefix, folder};
  if (has("manifest.json")) return {SourceKind::bundle, folder};
  if (has("PEX-INFO")) return {SourceKind::pex, folder};
  if (has("bin/conda-unpack")) return {SourceKind::prefix, folder};
  if (has("bin/python3")) return {SourceKind::interpreter, folder / "bin/python3"};
  if (const auto source = described_in(folder)) return *source;
  if (calls_setup(folder / "setup.py")) return {SourceKind::file, folder / "setup.py", &setuptools_format};
  if (has("pyproject.toml")) return with_its_lock(pyproject_format, folder / "pyproject.toml");
  throw Error("{} is not an environment, and holds no file that describes one", folder)
      .hint("name a venv, a conda environment, a requirements file, a pyproject.toml or an environment.yml");
}

}  // namespace

Source Source::unlocked() const { return locks.empty() ? *this : Source{Kind::file, locks, &format_of(locks)}; }

std::string Source::str() const {
  if (kind == Kind::nothing) return "a bare interpreter, as no requirements were found";
  if (kind == Kind::node_python) return "the nodes' own Python";
  if (kind == Kind::published) return path;
  const fs::path here = fs::current_path();
  const fs::path shown = is_inside(path, here) && path != here ? path.lexically_relative(here) : path;
  return is(script_format) ? std::format("the script block of {}", shown) : shown.native();
}

Source with_its_file(const Source& lock) {
  if (lock.kind != SourceKind::file || !lock.locks.empty()) return lock;
  const auto found = described_in(lock.path.parent_path());
  return found && (found->path == lock.path || found->locks == lock.path) ? *found : lock;
}

Source conda_source(const std::string& name, const Environ& variables) {
  if (const auto prefix = conda_prefix_named(name, variables)) return {SourceKind::prefix, *prefix};
  throw Error("there is no conda environment named `{}`", name).hint("`conda env list` shows them; a path works too");
}

Source named_source(const std::string& env, const Environ& variables) {
  if (env == "node-python") return {SourceKind::node_python};
  if (env.contains("://")) return {SourceKind::published, env};
  const fs::path path = full_path(expand_home(env));
  if (one_of(path.parent_path().filename().native(), {"envs", "releases"}) && path.extension() == ".json")
    return {SourceKind::published, "file://" + path.native()};
  if (fs::is_directory(path)) return classify_folder(path);
  if (fs::exists(path)) return classify_file(path);
  if (const auto prefix = conda_prefix_named(env, variables)) return {SourceKind::prefix, *prefix};
  if (env == bare_interpreter) return {};
  throw Error("{} is not a file, a folder or the name of a conda environment", env)
      .hint("--env takes a requirements, project or lock file, an environment, an artifact or a published URI");
}

Source find_source(const std::optional<fs::path>& script, const fs::path& start, const Environ& variables) {
  if (script && script_block(*script)) return {SourceKind::file, *script, &script_format};
  for (const fs::path& folder : enclosing_folders(start)) {
    if (const auto source = described_in(folder)) return *source;
  }
  const auto active = variables.get("VIRTUAL_ENV").or_else([&] { return variables.get("CONDA_PREFIX"); });
  return active ? Source{SourceKind::prefix, full_path(*active)} : unless_it_lists_packages(start);
}

Description read(const Source& source, const Choices& choices) {
  const bool is_file = source.kind == SourceKind::file;
  Description description{.requirements = {.folder = is_file ? source.path.parent_path() : choices.working_folder,
                                           .variables = choices.variables}};
  try {
    if (is_file) source.format->read(source.path, choices, description);
  } catch (const Json::exception& error) {
    throw Error("{} has a value of the wrong kind: {}", source.path, cut(error.what(), "] ").second)
        .hint("compare it with the format's documentation");
  }
  if (description.lock && !source.locks.empty() && source.locks.parent_path() != source.path.parent_path())
    description.lock->member = SourceTree(source.locks.parent_path()).name();
  for (const auto& line : choices.with) description.requirements.add(line, "--with", choices.working_folder);
  return description;
}

}  // namespace envship::describe
