#include "installed/prefix.hpp"

#include <mutex>

#include "base/hash.hpp"
#include "base/machine.hpp"
#include "base/parallel.hpp"
#include "base/report.hpp"
#include "bundle/seal.hpp"
#include "cache/cached_folder.hpp"
#include "environment/elf.hpp"
#include "environment/selection.hpp"
#include "installed/activation.hpp"
#include "installed/survey.hpp"

namespace envship {
ENVSHIP_JSON(Interpreter, version, executable, library, host)
}

namespace envship::installed {
namespace {

/// Package caches, other environments, and settings that hold credentials.
bool is_not_part(std::string_view path, std::string_view name) {
  // Any run adds to these. Bytecode is found through its module, and checked against it.
  if (name == "__pycache__") return true;
  // libarrow's activation script makes links under share/gdb whose very names hold the prefix.
  if (path != name) return one_of(path, {"conda-meta/history", "share/gdb", "etc/pip.conf"});
  return name.starts_with('.') || one_of(name, {"pkgs", "envs", "conda-bld", "condabin", "locks", "pip.conf", "uv.toml",
                                                "condarc", "condarc.d"});
}

/// Files that each output writes for itself.
bool is_replaced(std::string_view path, const Interpreter& python, bool is_venv) {
  if (starts_with_any(path, {"conda-meta/", "bin/activate", "bin/Activate", "bin/deactivate"})) return true;
  if (one_of(path, {"conda-meta", "bin/python", "bin/python3", "bin/conda-unpack", "bin/conda_unpack_progress.py"}))
    return true;
  // A venv may have been made in a project's own folder.
  return is_venv &&
         (!starts_with_any(path, {"bin/", "lib/", "lib64/", "include/", "share/", "etc/"}) ||
          path == python.executable || path == "bin/\U0001D70Bthon" || path.contains("site-packages/_virtualenv."));
}

std::map<std::string, std::string> venv_settings(const fs::path& root) {
  std::map<std::string, std::string> settings;
  for (const auto& line : lines(read_file(root / "pyvenv.cfg"))) {
    const auto [name, value] = cut(line, "=");
    settings[lower(trim(name))] = trim(value);
  }
  return settings;
}

void find_base_interpreter(Survey& survey) {
  auto settings = venv_settings(survey.root);
  const fs::path python = survey.root / "bin/python";
  if (!fs::exists(python) || (settings.contains("home") && !fs::exists(settings["home"]))) {
    throw Error("the venv {} was made from {}, which is gone", survey.root, fs::path(settings["home"]) / "python")
        .hint("make the venv again, or build from its requirements");
  }
  cache::verify_folder_of(fs::canonical(python));
  add_base_interpreter(survey, python, lower(settings["include-system-site-packages"]) == "true");
}

void find_own_interpreter(Survey& survey) {
  for (const fs::path& library : list_folder(survey.root / "lib")) {
    const std::string name = library.filename();
    if (!name.starts_with("python") || fs::is_symlink(library) || !fs::exists(library / "os.py")) continue;
    survey.python = {.version = Version(name.substr(6)), .executable = "bin/" + name, .library = "lib/" + name};
  }
  const fs::path executable = survey.root / survey.python.executable;
  if (survey.python.executable.empty())
    throw Error("{} has no Python in it", survey.root).hint("install python into the environment");
  const auto elf = read_elf(Fd(executable));
  if (!elf)
    throw Error("{} is not a Linux program", executable).hint("build from requirements or an environment.yml instead");
  survey.arch = elf->arch;
  if (survey.arch == host_arch()) survey.python.host = executable;
}

Survey survey_prefix(const fs::path& root, std::vector<Found> scan) {
  Survey survey{.root = fs::canonical(root), .prefixes = {fs::canonical(root)}};
  if (root != survey.root) survey.prefixes.push_back(root);
  const bool is_venv = fs::exists(root / "pyvenv.cfg");
  is_venv ? find_base_interpreter(survey) : find_own_interpreter(survey);

  // A tree that envship packed has its variables in its launcher, and its own stand-ins for the prefix.
  const auto seal =
      fs::is_regular_file(root / "bin/python") && !is_venv ? bundle::read_seal(Fd(root / "bin/python")) : std::nullopt;
  if (seal) survey.prefixes.append_range(Strings{movable_prefix(), std::string(bundle::placeholder)});
  if (!is_venv) survey.variables = seal ? seal->manifest.variables : activation_variables(survey.root, survey.prefixes);
  survey.warnings.append_range(remove_secrets(survey.variables));

  std::vector<File> files;
  files.reserve(scan.size());
  for (const Found& found : std::exchange(scan, {})) {
    if (!is_replaced(found.path, survey.python, is_venv)) files.push_back(File::found(found, survey.root));
  }
  merge_other_sites(survey, files);
  assign_owners(survey, std::move(files));
  std::erase_if(survey.parts.back().files, is_activation_with_secret);  // Those that no package owns.
  if (!is_inside(survey.root, cache::root())) keep_private(survey.parts.back(), survey.parts.back().files);
  if (seal) {
    for (File& file : survey.parts | std::views::transform(&Survey::Part::files) | std::views::join)
      file.embeds = Embeds::padded_text;
  }
  settle_links(survey);
  bring_in_editables(survey);
  if (is_venv) add_shared_libraries(survey);
  return survey;
}

/// For a survey with no root.
void add_other_sites(Survey& survey) {
  std::vector<File> files;
  merge_other_sites(survey, files);
  assign_owners(survey, std::move(files));
  bring_in_editables(survey);
}

Survey survey_cached(const fs::path& root) {
  cache::verify_folder_of(root);
  return survey_prefix(root, walk(root, is_not_part));
}

std::string fingerprint_outside(const Strings& paths) {
  return key_of(parallel_map(paths, [](const fs::path& path) {
    if (!fs::is_directory(path)) return std::to_string(stamp_of(path));
    // A site-packages is named by itself where it matters.
    return fingerprint(walk(path, [](auto, std::string_view name) {
      return name.starts_with('.') || one_of(name, {"__pycache__", "site-packages", "node_modules"});
    }));
  }));
}

/// Runs the survey at most once, and only when some package's files are asked for.
class LazySurvey {
 public:
  explicit LazySurvey(std::function<Survey()> take) : take_(std::move(take)) {}

  const std::vector<Package>& packages() {
    const std::scoped_lock lock(mutex_);
    if (!take_) return packages_;
    survey_ = take_();
    take_ = nullptr;
    std::erase_if(survey_.parts,
                  [](const Survey::Part& part) { return part.files.empty() && part.info.provides.empty(); });
    packages_.resize(survey_.parts.size());
    parallel_for(packages_.size(), [&](std::size_t i) {
      Survey::Part& part = survey_.parts[i];
      packages_[i] = Package::of(part.info, std::move(part.files), part.prefixes);
    });
    return packages_;
  }

  Json describe(bool unchanging) {
    Json described = Json::array();
    for (const auto& [package, part] : std::views::zip(packages(), survey_.parts)) {
      // One conda package is the same in every prefix that envship makes, so it is packed once for them all.
      const bool shared = unchanging && !part.identity.empty() && !part.identity.ends_with('#');
      const std::string fingerprint = shared ? key_of(part.identity, survey_.python.library) : package.fingerprint;
      described.push_back({{"info", package.info}, {"fingerprint", fingerprint}, {"prefixes", package.prefixes}});
    }
    return {{"packages", described},
            {"python", survey_.python},
            {"arch", survey_.arch},
            {"variables", survey_.variables},
            {"warnings", survey_.warnings},
            {"outside", survey_.outside},
            {"outside_fingerprint", fingerprint_outside(survey_.outside)}};
  }

 private:
  std::mutex mutex_;
  std::function<Survey()> take_;
  Survey survey_;
  std::vector<Package> packages_;
};

Environment remembered(const fs::path& root, const std::string& state, bool unchanging, std::function<Survey()> take) {
  const auto survey = std::make_shared<LazySurvey>(std::move(take));
  const std::string key = key_of("survey", root.native());
  Json known = cache::recall(key).value_or(Json::object());
  if (known.value("state", "") != state ||
      known.at("outside_fingerprint") != fingerprint_outside(known.at("outside"))) {
    known = survey->describe(unchanging);
    known["state"] = state;
    cache::remember(key, known);
  }
  if (!unchanging) std::ranges::for_each(known.at("warnings").get<Strings>(), report::warn);

  Environment environment{.name = root.filename(),
                          .arch = known.at("arch"),
                          .python = known.at("python"),
                          .variables = known.at("variables")};
  if (environment.python.version < Version(3, 7)) {
    throw Error("{} has Python {}, and envship needs 3.7 or later", root, environment.python.version.str());
  }
  for (const auto& [i, package] : std::views::enumerate(known.at("packages"))) {
    const PackageInfo info = package.at("info");
    if (info.name == "python") environment.python.version = Version(info.version);
    const auto files = [survey, i, root, name = info.name] {
      const auto& packages = survey->packages();
      if (std::cmp_less(i, packages.size()) && packages[i].info.name == name) return packages[i].files();
      throw Error("{} changed while it was being packed", root).hint("run the command again");
    };
    environment.packages.push_back({info, package.at("fingerprint"), files, package.at("prefixes")});
  }
  return environment;
}

}  // namespace

Environment read_prefix(const fs::path& root) {
  auto scan = walk(root, is_not_part);
  const std::string state = fingerprint(scan);
  return remembered(root, state, false,
                    [root, scan = std::move(scan)]() mutable { return survey_prefix(root, std::move(scan)); });
}

Environment read_extracted_prefix(const fs::path& root) {
  return remembered(root, "unchanging", false, [root] { return survey_cached(root); });
}

Environment read_cached_prefix(const fs::path& root) {
  return remembered(root, "unchanging", true, [root] { return survey_cached(root); });
}

Environment read_interpreter(const fs::path& python, SitePackages site_packages) {
  const bool with_its_packages = site_packages == SitePackages::included;
  return remembered(python, key_of(stamp_of(python), with_its_packages), false, [=] {
    Survey survey;
    add_base_interpreter(survey, python, with_its_packages);
    add_other_sites(survey);
    add_shared_libraries(survey);
    return survey;
  });
}

void add_user_site(Environment& environment, const fs::path& folder) {
  const Environment site = remembered(folder, key_of(environment.python.library, environment.arch), false,
                                      [folder, python = environment.python, arch = environment.arch] {
                                        Survey survey{.python = python, .arch = arch, .other_sites = {folder}};
                                        add_other_sites(survey);
                                        survey.parts.back().info.name = "user-site-files";
                                        return survey;
                                      });
  for (const auto& name : site.distributions() | std::views::keys) environment.remove_distribution(name);
  environment.packages.append_range(site.packages);
}

}  // namespace envship::installed
