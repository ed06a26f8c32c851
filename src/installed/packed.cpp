#include "installed/packed.hpp"

#include "base/hash.hpp"
#include "base/process.hpp"
#include "base/report.hpp"
#include "bundle/extract.hpp"
#include "bundle/seal.hpp"
#include "cache/cached_folder.hpp"
#include "document/documents.hpp"
#include "installed/prefix.hpp"
#include "installed/records.hpp"
#include "installed/unarchive.hpp"

namespace envship::installed {
namespace {

std::string key_for(const fs::path& file) { return key_of("extracted", file.native(), stamp_of(file)); }

/// Skips the top folder that --arcroot or a parcel adds.
fs::path environment_root(fs::path folder) {
  while (!fs::exists(folder / "bin") && list_folder(folder).size() == 1 &&
         !fs::is_symlink(list_folder(folder).front())) {
    folder = list_folder(folder).front();
  }
  return folder;
}

/// venv-pack leaves the interpreter out. Where the one that it links to is not here, conda-forge's stands in.
void supply_interpreter(const fs::path& root, const InstallPython& install_python) {
  if (fs::exists(root / "bin/python") && fs::is_symlink(root / "bin/python")) return;
  for (const fs::path& library : list_folder(root / "lib")) {
    if (!library.filename().native().starts_with("python3")) continue;
    const fs::path python = install_python(Version(library.filename().native().substr(6)));
    for (const fs::path& old : list_folder(root / "bin")) {
      if (old.filename().native().starts_with("python")) fs::remove(old);
    }
    fs::create_symlink(python, root / "bin/python");
    fs::remove(root / "pyvenv.cfg");
    write_file(root / "pyvenv.cfg", std::format("home = {}\n", python.parent_path()));
  }
}

/// An archive's links could otherwise bring this machine's files into what is shipped.
void refuse_outside_links(const fs::path& root, const fs::path& archive) {
  for (const Found& found : walk(root)) {
    std::error_code dangling;
    if (!S_ISLNK(found.mode) || found.path.starts_with("bin/python")) continue;
    if (const fs::path real = fs::canonical(root / found.path, dangling); !dangling && !is_inside(real, root)) {
      throw Error("{} holds the link {}, which leaves the environment", archive, found.path)
          .hint("pack the environment itself with envship");
    }
  }
}

bool suits(const std::string& wheel, const Environment& environment) {
  const Strings parts = split(fs::path(wheel).stem().native(), "-");
  if (parts.size() < 5) return true;
  const std::string& platform = parts.back();
  const std::string& abi = parts[parts.size() - 2];
  return (platform == "any" ||
          (platform.contains("linux") && !platform.starts_with("musl") && platform.contains(environment.arch))) &&
         (!abi.starts_with("cp") || Version(abi.substr(3))[0] == environment.python.version[1]);
}

std::vector<File> files_under(const fs::path& folder, const std::string& site, const Skip& skip) {
  std::vector<File> files;
  for (const Found& found : walk(folder, skip)) {
    // PEX keeps what a wheel installs outside site-packages under .prefix.
    const std::string path = found.path.starts_with(".prefix/") ? cut(found.path, "/").second : site + "/" + found.path;
    if (!S_ISDIR(found.mode)) files.push_back(File::copy_of(folder / found.path, path));
  }
  return files;
}

fs::path extracted(const fs::path& path) {
  if (fs::is_directory(path)) return path;
  const fs::path folder =
      cache::folder_for(key_for(path), "pex", [&](const fs::path& made) { unarchive(path, made, {.links = false}); });
  cache::verify_folder_of(folder);
  return folder;
}

}  // namespace

LocalBundle open_bundle(const fs::path& path) {
  const bool is_directory = fs::is_directory(path);
  const fs::path launcher = is_directory ? path / "python" : path;
  auto seal = is_directory ? std::nullopt : bundle::read_seal(Fd(launcher));
  if (!seal) seal = {.manifest = bundle::read_manifest(launcher.parent_path() / "manifest.json")};
  LocalBundle local{.manifest = seal->manifest};
  for (const auto& layer : local.manifest.all_layers()) local.places.push_back(find_layer(launcher, *seal, layer));
  return local;
}

Environment read_bundle(const LocalBundle& local) {
  const bundle::Manifest& manifest = local.manifest;
  const fs::path root = cache::folder_for(key_of("extracted", manifest.id()), "bundle", [&](const fs::path& folder) {
    const report::Progress progress("Extracting the bundle");
    std::vector<bundle::Layer> layers;
    for (const auto& [place, ref] : std::views::zip(local.places, manifest.layers)) layers.emplace_back(place, ref);
    make_folders(folder);
    bundle::extract(layers, {.folder = folder});
    fs::remove(folder / "bin/python");
    write_file(folder / "bin/python", encode(bundle::Seal{.manifest = manifest}));
  });
  return read_extracted_prefix(root);
}

Environment outline_of(const bundle::Manifest& manifest) {
  const Interpreter python{manifest.python, manifest.executable,
                           "lib/" + fs::path(manifest.executable).filename().native()};
  Environment environment{.arch = manifest.arch, .python = python, .variables = manifest.variables};
  const std::string id = manifest.id();
  for (const auto& package : manifest.packages)
    environment.packages.push_back({package.info, key_of(id, package.info.id())});
  return environment;
}

fs::path extract_job_layer(const LocalBundle& local) {
  const bundle::LayerRef& layer = local.manifest.job.at(0);
  const fs::path root = cache::folder_for(key_of("extracted", layer.sha256), "job", [&](const fs::path& folder) {
    make_folders(folder);
    bundle::extract(std::array{bundle::Layer(local.places.back(), layer)}, {.folder = folder});
  });
  cache::verify_folder_of(root);
  return root;
}

Environment read_archive(const fs::path& archive, const InstallPython& install_python) {
  const fs::path folder = cache::folder_for(key_for(archive), "archive", [&](const fs::path& made) {
    const report::Progress progress(std::format("Extracting {}", archive.filename()));
    unarchive(archive, made);
    const fs::path root = environment_root(made);
    if (!fs::exists(root / "bin")) {
      throw Error("{} does not hold a Python environment", archive)
          .hint("a zip of modules can only go to --py-files; `unzip -l` lists it");
    }
    refuse_outside_links(root, archive);
    if (fs::exists(root / "pyvenv.cfg")) return supply_interpreter(root, install_python);
    // A zip may have lost the modes.
    for (const fs::path& program : list_folder(root / "bin")) {
      if (!fs::is_symlink(program)) chmod(program.c_str(), 0755);
    }
    if (fs::exists(root / "bin/conda-unpack") && !bundle::read_seal(Fd(root / "bin/python"))) {
      run_or_throw({.arguments = {root / "bin/python", "-sEB", root / "bin/conda-unpack"}},
                   "run the archive's conda-unpack");
    }
  });
  Environment environment = read_extracted_prefix(environment_root(folder));
  environment.name = cut(archive.filename().native(), ".").first;
  return environment;
}

Pex open_pex(const fs::path& path) {
  Pex pex{.folder = extracted(path)};
  if (!fs::exists(pex.folder / "PEX-INFO")) throw Error("{} has no PEX-INFO", path).hint("build it again with pex");
  for (const auto& [wheel, hash] : read_json(pex.folder / "PEX-INFO").at("distributions").items()) {
    const Strings parts = split(wheel, "-");
    if (parts.size() >= 5 && parts[parts.size() - 2].starts_with("cp3")) {
      pex.python = std::max(pex.python, Version(3, Version(parts[parts.size() - 2].substr(3))[0]));
    }
  }
  return pex;
}

void add_pex(Environment& environment, const Pex& pex) {
  const std::string site = environment.python.site_packages();
  Strings unsuitable;
  for (const auto& [wheel, hash] : read_json(pex.folder / "PEX-INFO").at("distributions").items()) {
    if (!bundle::is_safe_path(wheel)) throw Error("the PEX names the wheel {:?}, which leaves its folder", wheel);
    if (environment.distributions().contains(normal_name(cut(wheel, "-").first))) continue;
    if (!suits(wheel, environment)) {
      unsuitable.push_back(wheel);
      continue;
    }
    const fs::path folder = extracted(pex.folder / ".deps" / wheel);
    PackageInfo info;
    for (const fs::path& path : list_folder(folder)) {
      if (path.extension() == ".dist-info") info = read_metadata(path);
    }
    environment.packages.push_back(Package::of(
        info, files_under(folder, site, [](std::string_view path, auto) { return path == ".layout.json"; })));
  }
  for (const std::string& wheel : unsuitable) {
    if (!environment.distributions().contains(normal_name(cut(wheel, "-").first))) {
      throw Error("the PEX has {}, and no wheel of it for Python {} on {} Linux", wheel,
                  environment.python.version.series().str(), environment.arch)
          .hint("build from its requirements instead");
    }
  }
  auto own = files_under(pex.folder, site, [](std::string_view path, auto) {
    return path.starts_with('.') || one_of(path, {"PEX-INFO", "__main__.py", "__pex__", "pex"});
  });
  if (!own.empty())
    environment.packages.push_back(Package::of({.name = "pex-sources", .origin = "files"}, std::move(own)));
}

}  // namespace envship::installed
