#include "resolve/build.hpp"

#include "base/hash.hpp"
#include "base/report.hpp"
#include "describe/conda_file.hpp"
#include "describe/lock_check.hpp"
#include "describe/pyproject.hpp"
#include "document/documents.hpp"
#include "installed/activation.hpp"
#include "installed/prefix.hpp"
#include "installed/records.hpp"
#include "resolve/python_choice.hpp"
#include "resolve/wheels.hpp"

namespace envship::source {
namespace {

using Source = Origin::Kind;

/// Every source takes the same steps: a base that has an interpreter, the job's code, then wheels on top.
class Builder {
 public:
  Builder(Origin origin, Request request) : origin_(std::move(origin)), request_(std::move(request)) {
    requirements_.folder = origin_.kind == Source::nothing || origin_.kind >= Source::prefix
                               ? fs::current_path()
                               : origin_.path.parent_path();
    for (const auto& package : request_.with) {
      if (package.starts_with("conda:")) conda_extras_.push_back(package.substr(6));
    }
  }

  Built build(std::optional<Environment> base) {
    read_description();
    report::timed("interpreter", [&] { base ? adopt(*std::move(base)) : obtain_base(); });
    if (request_.job)
      built_.job =
          report::timed("job", [&] { return read_job(*request_.job, request_.include, environment().python); });
    if (!request_.mount.empty()) (built_.job ? *built_.job : built_.job.emplace()).code = whole_folder(request_.mount);
    report::timed("packages", [&] {
      add_locked_wheels();
      catch_up_with_unlocked();
      add_required_wheels();
    });
    leave_out();
    return std::move(built_);
  }

 private:
  Environment& environment() { return built_.environment; }

  void read_description() {
    describe(origin_, requirements_);
    for (const auto& package : request_.with) {
      if (!package.starts_with("conda:")) requirements_.add(package, "--with", fs::current_path());
    }
    const bool has_parts = origin_.kind >= Source::project && origin_.kind <= Source::pylock;
    if (!has_parts && origin_.kind < Source::prefix && !(request_.extras.empty() && request_.groups.empty()))
      report::warn(std::format("ignoring --extra and --group: {} has neither", origin_.describe()));
  }

  void describe(const Origin& origin, Requirements& requirements) {
    const fs::path& path = origin.path;
    try {
      switch (origin.kind) {
        case Source::requirements: requirements.add_file(path); break;
        case Source::script: add_script(requirements, path); break;
        case Source::project: add_project(requirements, path, request_); break;
        case Source::poetry_lock: add_poetry_lock(requirements, path, request_); break;
        case Source::pipfile: add_pipfile(requirements, path, request_); break;
        case Source::pipfile_lock: add_pipfile_lock(requirements, path, request_); break;
        case Source::pylock:
        case Source::uv_lock: requirements.requires_python = read_toml(path).value("requires-python", ""); break;
        case Source::environment_yml: conda_file_ = read_environment_yml(path, requirements); break;
        case Source::explicit_list: conda_file_ = read_explicit_list(path, request_.target); break;
        default: break;
      }
    } catch (const Json::exception& error) {
      throw Error("{} has a value of the wrong kind: {}", path, cut(error.what(), "] ").second)
          .hint("compare it with the format's documentation");
    }
  }

  void obtain_base() {
    switch (origin_.kind) {
      case Source::prefix: return adopt(read_prefix(origin_.path));
      case Source::interpreter: return adopt(read_interpreter(origin_.path, true));
      case Source::node_python: throw Error("this needs an environment of its own").hint("name one with --env");
      case Source::archive: return adopt(read_archive(origin_.path));
      case Source::environment_yml:
      case Source::explicit_list: return create_from_conda_file();
      case Source::pex: {
        const Pex pex = open_pex(origin_.path);
        if (!pex.python.empty())
          request_.cluster.preferred_python = request_.cluster.oldest_python = request_.cluster.newest_python =
              pex.python;
        create_interpreter();
        return add_pex(environment(), pex);
      }
      default: return create_interpreter();
    }
  }

  /// Takes an environment as it is, so the request can only agree with it.
  void adopt(Environment existing) {
    refuse_problems();
    environment() = std::move(existing);
    const Version python = environment().python.version;
    if (const auto asked = requested_version(request_); asked && Version(*asked).series() != python.series()) {
      throw Error("{} has Python {}, not {}", origin_.describe(), python.str(), *asked)
          .hint("leave out --python, or build from requirements");
    }
    if (!request_.target.chosen) request_.target.arch = environment().arch;
    if (environment().arch != request_.target.arch) {
      throw Error("{} holds binaries for {}, such as {}, and the target is {}", origin_.describe(), environment().arch,
                  environment().python.executable, request_.target.arch)
          .hint("build from requirements or an environment.yml, which are resolved for the target");
    }
    if (request_.lock_only && origin_.kind == Source::prefix) lock_existing();
    if (conda_extras_.empty()) return;
    const Environment extras =
        read_cached_prefix(create_conda_prefix(with_python({.specs = conda_extras_}, python.series().str())));
    for (const Package& package : extras.packages) {
      const auto is_same = [&](const Package& own) { return own.info.name == package.info.name; };
      if (std::ranges::none_of(environment().packages, is_same))
        environment().packages.insert(environment().packages.begin(), package);
    }
    environment().variables.insert_range(extras.variables);
  }

  void lock_existing() {
    lock_conda_prefix(origin_.path);
    for (const Package& package : environment().packages) {
      if (package.info.origin == "wheel")
        requirements_.add(package.info.name + "==" + package.info.version, origin_.path, origin_.path);
    }
    std::erase_if(environment().packages, [](const Package& package) { return package.info.origin == "wheel"; });
  }

  void lock_conda_prefix(const fs::path& prefix) {
    if (!request_.lock_only) return;
    for (const fs::path& file : conda_record_files(prefix))
      built_.conda_packages.push_back(read_conda_record(file).url);
  }

  CondaRequest with_python(CondaRequest conda, const std::string& python) const {
    conda.specs.insert_range(conda.specs.begin(), interpreter_specs(python));
    conda.target = request_.target;
    conda.upgrade = request_.upgrade && origin_.kind < Source::prefix;
    return conda;
  }

  void create_interpreter() {
    if (request_.python.contains('/')) return adopt(read_interpreter(full_path(request_.python), false));
    refuse_problems();
    const std::string python = choose_python(request_, requirements_.requires_python, requirements_.folder);
    CondaRequest conda = with_python({.specs = conda_extras_}, python);
    if (conda_extras_.empty()) conda.target.glibc = {2, 17};  // So that one interpreter serves every target.
    try {
      const fs::path prefix = create_conda_prefix(conda);
      environment() = read_cached_prefix(prefix);
      if (!conda_extras_.empty()) lock_conda_prefix(prefix);
    } catch (const Error& error) {
      if (!conda_extras_.empty() || !std::string_view(error.what()).contains("Could not solve")) throw;
      throw Error("conda-forge has no Python {} for {}", python, request_.target.arch)
          .hint("choose another, such as --python 3.12");
    }
    // conda adds pip and its needs to every Python. Jobs do without, and a lock could not account for them.
    std::erase_if(environment().packages,
                  [&](const Package& package) { return conda_extras_.empty() && !package.info.provides.empty(); });
    environment().name = "environment";
    environment().variables.erase("CONDA_PREFIX");
  }

  void create_from_conda_file() {
    CondaRequest conda = conda_file_.request;
    conda.target = request_.target;
    conda.upgrade = request_.upgrade;
    if (!conda.is_explicit) complete_specs(conda.specs);
    fs::path prefix;
    try {
      prefix = create_conda_prefix(conda);
    } catch (const Error& error) {
      blame_exported_lines(error.what());
      refuse_problems();
      throw;
    }
    if (conda.is_explicit) {
      adopt(read_cached_prefix(prefix));
    } else {
      refuse_problems();
      environment() = read_cached_prefix(prefix);
    }
    lock_conda_prefix(prefix);
    environment().name = conda_file_.name;
    std::ranges::for_each(remove_secrets(conda_file_.variables), report::warn);
    built_.declared_variables = conda_file_.variables;
    for (const auto& [name, value] : conda_file_.variables) {
      environment().variables[name] =
          replace_all(replace_all(value, "${CONDA_PREFIX}", "$CONDA_PREFIX"), "$CONDA_PREFIX", bundle::placeholder);
    }
  }

  void complete_specs(Strings& specs) {
    const auto has = [&](std::string_view name) { return std::ranges::contains(specs, name, conda_name_in); };
    if (request_.for_cluster)
      std::erase_if(specs, [](const auto& spec) { return one_of(conda_name_in(spec), {"pyspark", "py4j"}); });
    const bool names_version =
        std::ranges::any_of(specs, [](const auto& spec) { return conda_name_in(spec) == "python" && spec.size() > 6; });
    if (!names_version || !request_.python.empty())
      specs.push_back("python=" + choose_python(request_, "", requirements_.folder));
    if (!has("libstdcxx-ng") && !has("libstdcxx")) specs.emplace_back("libstdcxx-ng");
    specs.append_range(conda_extras_);
    for (const std::string& constraint : request_.cluster.constraints) {
      const bool unpinned = std::ranges::contains(specs, name_in(constraint));
      if (unpinned) *std::ranges::find(specs, name_in(constraint)) = constraint;
    }
  }

  /// An export from another system pins builds that Linux does not have.
  void blame_exported_lines(std::string_view said) {
    for (const auto& [spec, place] : std::views::zip(conda_file_.request.specs, conda_file_.places)) {
      const Strings parts = split(spec, "=");
      const auto names_it = [&](const std::string& line) {
        return line.contains("does not exist") && line.contains(" " + conda_name_in(spec) + " ");
      };
      if (parts.size() == 3 && std::ranges::any_of(lines(said), names_it)) {
        requirements_.problems.push_back(
            std::format("{}: the build {} of {} does not exist for Linux", place, parts[2], parts[0]));
      }
    }
  }

  void refuse_problems() const {
    if (requirements_.problems.empty()) return;
    throw Error("some requirements cannot be met here\n{}", join(requirements_.problems, "\n"))
        .hint(
            "correct those lines; if they were exported on another machine, `conda env export --from-history` "
            "and `pip list --format=freeze` export portably");
  }

  void add_locked_wheels() {
    const Uv uv(requirements_, environment().python, request_);
    if (origin_.kind == Source::pylock) add_wheels(uv.select(origin_.path), uv);
    if (origin_.kind == Source::uv_lock) add_wheels(uv.export_lock(origin_.path), uv);
    if (!conda_file_.pylock.empty()) add_wheels(uv.select(conda_file_.pylock), uv);
  }

  /// Where a lock is behind the file that it stands for, the file is obeyed, and locked versions stay where they can.
  void catch_up_with_unlocked() {
    const Origin source = unlocked(origin_);
    if (origin_.locks.empty() || source.kind >= Source::environment_yml || !fs::exists(source.path)) return;
    Requirements current;
    describe(source, current);
    Strings lines = current.left_to_uv;
    for (const auto& line : current.wanted) lines.push_back(line.text);
    const auto installed = environment().distributions();
    for (const auto& line : current.constraints) {
      if (installed.contains(name_in(line.text))) lines.push_back(line.text);
    }
    std::erase_if(lines,
                  [&](const std::string& line) { return std::ranges::contains(request_.without, name_in(line)); });
    const bool names_spark =
        std::erase_if(lines, [](const auto& line) { return one_of(name_in(line), {"pyspark", "py4j"}); }) > 0;
    // envship's own lock has no pyspark, which `pack` keeps, and may have been made without these extras.
    const bool wants_more =
        origin_.kind == Source::pylock && source.kind == Source::project &&
        ((names_spark && !request_.for_cluster) || !request_.extras.empty() || !request_.groups.empty());
    const auto unmet = wants_more ? std::nullopt : first_unmet(lines, built_.wheels, environment().packages);
    if (unmet) {
      report::warn(std::format("{} asks for {}, which {} does not have; resolving that now, until you lock again",
                               source.describe(), *unmet, origin_.describe()));
    }
    if (unmet || wants_more) describe(source, requirements_);
  }

  void add_required_wheels() {
    auto present = environment().distributions();
    if (!built_.wheels.empty()) request_.locked = built_.wheels;
    for (const Json& package : built_.wheels) present.emplace(package.at("name"), package.value("version", ""));
    add_arrow_packages(present);
    if (requirements_.empty()) return;
    // What is installed already has been chosen, whatever the cluster would prefer.
    std::erase_if(request_.cluster.constraints,
                  [&](const std::string& line) { return present.contains(name_in(line)); });
    const Uv uv(requirements_, environment().python, request_);
    Json missing = Json::array();
    for (const Json& package : uv.resolve(present)) {
      const auto own = present.find(package.at("name"));
      const bool from_index = !package.contains("archive") && !package.contains("vcs");
      if (own == present.end() || !from_index || own->second != package.value("version", ""))
        missing.push_back(package);
    }
    add_wheels(missing, uv);
  }

  void add_arrow_packages(const std::map<std::string, std::string>& present) {
    if (!built_.job || !built_.job->scan.uses_arrow) return;
    const ClusterNeeds& cluster = request_.cluster;
    Strings needed = cluster.arrow_packages;
    if (!cluster.needs_setuptools_from.empty() && environment().python.version >= cluster.needs_setuptools_from)
      needed.emplace_back("setuptools");
    for (const auto& line : requirements_.wanted) std::erase(needed, name_in(line.text));
    std::erase_if(needed, [&](const std::string& name) { return present.contains(name); });
    for (const auto& name : needed) requirements_.add(name, "the job's use of Arrow", {});
    if (!needed.empty())
      report::note(std::format("Adding {}, which the job's pandas or Arrow calls need", join(needed, " and ")));
  }

  void add_wheels(const Json& locked, const Uv& uv) {
    for (const Json& package : locked) {
      environment().remove_distribution(package.at("name"));
      std::erase_if(built_.wheels.get_ref<Json::array_t&>(),
                    [&](const Json& old) { return old["name"] == package["name"]; });
      built_.wheels.push_back(package);
    }
    if (!request_.lock_only) environment().packages.append_range(install_wheels(locked, uv, environment().python));
  }

  void leave_out() {
    for (const auto& name : request_.without) environment().remove_distribution(name);
    if (!request_.for_cluster) return;
    const bool asked =
        std::ranges::contains(requirements_.wanted, "pyspark", [](const auto& line) { return name_in(line.text); });
    const auto needs_it = [](const Package& package) {
      return std::ranges::any_of(
          package.info.depends, [](const auto& line) { return name_in(line) == "pyspark" && !line.contains("extra"); });
    };
    environment().remove_distribution("py4j");
    if (environment().remove_distribution("pyspark") || asked ||
        std::ranges::any_of(environment().packages, needs_it)) {
      report::note("Leaving out pyspark and py4j: the cluster's own are used");
    }
  }

  Origin origin_;
  Request request_;
  Requirements requirements_;
  CondaFile conda_file_;
  Strings conda_extras_;
  Built built_;
};

}  // namespace

Built build(const Origin& origin, const Request& request) { return Builder(origin, request).build(std::nullopt); }

Built build(Environment base, const Origin& origin, const Request& request) {
  return Builder(origin, request).build(std::move(base));
}

Environment outline_of(const bundle::Manifest& manifest) {
  const Interpreter python{manifest.python, manifest.executable,
                           "lib/" + fs::path(manifest.executable).filename().native(),
                           host_interpreter(manifest.python)};
  Environment environment{.arch = manifest.arch, .python = python, .variables = manifest.variables};
  const std::string id = manifest.id();
  for (const auto& package : manifest.packages)
    environment.packages.push_back({package.info, key_of(id, package.info.id())});
  return environment;
}

}  // namespace envship::source
