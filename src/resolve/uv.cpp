#include "resolve/uv.hpp"

#include "base/hash.hpp"
#include "base/report.hpp"
#include "base/secrets.hpp"
#include "cache/cache.hpp"
#include "describe/source_tree.hpp"
#include "document/documents.hpp"
#include "environment/from_cluster.hpp"
#include "net/url.hpp"
#include "resolve/git_logins.hpp"
#include "resolve/local_state.hpp"
#include "resolve/pylock.hpp"
#include "resolve/stand_in.hpp"
#include "resolve/system_libraries.hpp"
#include "resolve/uv_command.hpp"
#include "resolve/uv_errors.hpp"

namespace envship::resolve {
namespace {

using describe::LockedPackages;
using describe::parse_entries;
using describe::Requirements;

Strings texts(const std::vector<Requirements::Line>& lines) {
  return lines | std::views::transform(&Requirements::Line::text) | std::ranges::to<Strings>();
}

/// A folder of wheels, as --find-links names one.
std::string listing_state(const fs::path& folder) {
  Key key;
  for (const fs::path& file : list_folder(folder)) key.add(file.native()).add(stamp_of(file));
  return key.add(is_folder(folder) ? 0 : stamp_of(folder)).hex();
}

/// uv ends a path at a "#", however it is escaped. So a folder with one in its name is reached through a link.
std::string with_plain_paths(std::string text, const std::vector<fs::path>& paths) {
  for (const fs::path& path : paths) {
    const std::size_t mark = path.native().rfind('#');
    if (mark == std::string::npos) continue;
    const fs::path folder = path.native().substr(0, path.native().find('/', mark));
    const fs::path link = cache::scratch().fresh();
    fs::create_symlink(folder, link);
    text = replace_all(text, net::file_url(path), net::file_url(full_path(link / path.lexically_relative(folder))));
  }
  return text;
}

std::string pin_of(const Json& package) { return package.value("name", "") + "==" + package.value("version", ""); }

}  // namespace

Uv::Uv(Requirements requirements, Interpreter python, Request request)
    : requirements_(std::move(requirements)),
      indexes_(Indexes::of(requirements_, python.host)),
      python_(std::move(python)),
      request_(std::move(request)) {}

Command Uv::command(const Strings& arguments) const {
  Command call = uv_command(arguments, indexes_);
  call.folder = requirements_.folder;
  call.variables.insert_range(variables_to_build(built_with_libraries_));
  return call;
}

Strings Uv::platform_arguments() const {
  Strings arguments = target_arguments(python_.host, request_.target.platform);
  arguments.append_range(requirements_.build_arguments);
  arguments.append_range(indexes_.arguments());
  if (!requirements_.build_constraints.empty())
    arguments.push_back(
        std::format("--build-constraints={}", scratch_file("build.in", join(requirements_.build_constraints, "\n"))));
  return arguments;
}

std::string Uv::platform_key() const {
  return key_of(python_.library, request_.target.platform.str(), requirements_.build_arguments);
}

Strings Uv::left_out() const {
  Strings names = request_.without;
  names.append_range(requirements_.excludes);
  if (request_.for_cluster) names.insert(names.end(), cluster_packages.begin(), cluster_packages.end());
  return names;
}

std::string Uv::places_key() const {
  Key key;
  key.add(platform_key()).add(indexes_.arguments()).add(to_text(indexes_.project.homes));
  for (const describe::Index& index : indexes_.project.list)
    key.add(index.name).add(index.is_explicit).add(index.only_source_of).add(index.never_source_of);
  for (const auto& address : indexes_.addresses()) {
    key.add(without_credentials(address));  // A token that has been renewed is no reason for new versions.
    if (address.starts_with('/')) key.add(listing_state(address));
  }
  return key.add(uv_settings_key(requirements_.folder)).hex();
}

std::string Uv::inputs_key() const {
  Key key;
  key.add(places_key())
      .add(texts(requirements_.wanted))
      .add(texts(requirements_.constraints))
      .add(requirements_.overrides);
  key.add(requirements_.resolver_arguments)
      .add(left_out())
      .add(request_.spark.constraints)
      .add(request_.spark.pyspark_versions)
      .add(to_text(requirements_.hashes));
  return key.add(requirements_.build_constraints).hex();
}

std::string Uv::build_key() const {
  return key_of(build_variables_state(variables()), requirements_.build_constraints);
}

Asked Uv::asked_of(const fs::path& path) const {
  return path == requirements_.folder ? Asked::dependencies : Asked::dependencies_and_version;
}

/// Only the result shows every path that uv has read, since one local project may name another.
std::map<std::string, std::string> Uv::states_of_inputs(const Json& packages) const {
  std::vector<fs::path> paths = requirements_.local_paths;
  for (const describe::LockedPackage& package : parse_entries(packages)) paths.append_range(local_paths_of(package));
  std::map<std::string, std::string> states;
  for (const fs::path& path : paths) states[path] = metadata_state(path, asked_of(path), variables());
  return states;
}

std::optional<Json> Uv::recall_resolution(const std::string& key) const {
  if (request_.upgrade || requirements_.includes_remote_file()) return std::nullopt;
  const auto known = cache::recall(key);
  if (!known || known->at("inputs") != states_of_inputs(known->at("packages"))) return std::nullopt;
  return known->at("packages");
}

/// uv keeps a folder's computed metadata until one of its build files changes, and so misses any other input.
Strings Uv::refreshing(const Json& packages) const {
  std::set<std::string> names;
  for (const describe::LockedPackage& package : parse_entries(packages)) {
    if (metadata_is_computed(package.folder, asked_of(package.folder))) names.insert(package.name);
  }
  for (const fs::path& path : requirements_.local_paths) {
    if (metadata_is_computed(path, asked_of(path))) names.insert(describe::SourceTree(path).name());
  }
  names.erase("");
  Strings arguments;
  for (const std::string& name : names) arguments.push_back("--refresh-package=" + name);
  return arguments;
}

/// A result may show that it was asked for in the wrong way: with a folder's old metadata, or with a package from
/// another index than its own. It is then made again.
Json Uv::compile_until_settled(const Json& preferred, Json earlier) const {
  Uv uv = *this;
  while (true) {
    const Strings refreshed = refreshing(earlier);
    uv.requirements_.resolver_arguments = requirements_.resolver_arguments;
    uv.requirements_.resolver_arguments.append_range(refreshed);
    const Json packages = uv.compile_for_spark(preferred);
    earlier.insert(earlier.end(), packages.begin(), packages.end());
    bool is_settled = refreshing(earlier) == refreshed;
    for (const describe::LockedPackage& package : parse_entries(packages)) {
      if (package.from != describe::LockedPackage::From::index || indexes_.project.home_of(package.name) == nullptr ||
          std::ranges::contains(uv.requirements_.asked(), package.name, name_in))
        continue;
      uv.requirements_.wanted.push_back({package.name, "a dependency"});
      is_settled = false;
    }
    if (is_settled) return packages;
  }
}

Error Uv::explain(std::string_view action, const std::string& said) const {
  return explain_uv(action, said, requirements_, indexes_, request_.target.platform);
}

Command Uv::compile_command(const fs::path& output, const Strings& more_constraints,
                            const Strings& more_arguments) const {
  // The project's own word on a package that is left out must not contradict that package's stand-in.
  const auto lines_of = [&](const auto& lines) {
    Strings kept = texts(lines);
    std::erase_if(kept, [&](const auto& line) {
      return name_in(line) == "pyspark" && std::ranges::contains(left_out(), "pyspark");
    });
    return kept;
  };
  Strings constraints = lines_of(requirements_.constraints);
  constraints.append_range(more_constraints);
  Strings excludes = left_out();
  if (!pyspark_stand_in_.empty()) {
    constraints.push_back("pyspark @ " + net::file_url(pyspark_stand_in_));
    std::erase(excludes, "pyspark");
  }
  const std::string wanted = with_plain_paths(join(lines_of(requirements_.wanted), "\n"), requirements_.local_paths);
  Command compile = command({"pip", "compile", "--no-header", "--no-annotate", "--output-file", output});
  const auto file_of = [&](const char* name, const std::string& text) {
    return scratch_file(name, move_git_logins(text, compile.variables));
  };
  compile.arguments.append_range(Strings{file_of("wanted.in", wanted), "--constraints",
                                         file_of("constraints.in", join(constraints, "\n")), "--overrides",
                                         file_of("overrides.in", join(requirements_.overrides, "\n")), "--excludes",
                                         file_of("excludes.in", join(excludes, "\n"))});
  if (!pyspark_stand_in_.empty()) compile.arguments.emplace_back("--no-emit-package=pyspark");
  for (const Strings& more : {requirements_.resolver_arguments, platform_arguments(), more_arguments})
    compile.arguments.append_range(more);
  if (const auto homes = indexes_.as_project(requirements_.asked()))
    compile.arguments.push_back(scratch_file("pyproject.toml", *homes));
  if (request_.upgrade) compile.arguments.emplace_back("--refresh");
  return compile;
}

/// Whether every file comes from a folder that `places_key` looks into.
bool Uv::knows_every_place() const {
  return indexes_.are_all_folders() && !uv_settings_name_links(requirements_.folder);
}

/// To write a lock, uv hashes every file that it picks from a folder, which takes ten times as long as picking them.
/// So it is first asked only for versions, and the lock is put together from earlier ones if they cover those.
std::optional<Json> Uv::compile_from_known_files(const Json& preferred, const Strings& constraints,
                                                 const Strings& arguments) const {
  if (request_.upgrade || !knows_every_place()) return std::nullopt;
  Strings earlier;
  for (const Json& package : preferred) {
    if (package.contains("vcs")) return std::nullopt;
    earlier.push_back(pin_of(package));
  }
  const fs::path pins = scratch_file("pins.txt", join(earlier, "\n"));
  if (run(compile_command(pins, constraints, arguments)).status != 0) return std::nullopt;
  const std::string places = key_of(places_key(), arguments);
  Json packages = Json::array();
  for (const std::string& pin : split(read_file(pins), "\n")) {
    const auto package = cache::recall(key_of("files of", pin, places));
    if (!package) return std::nullopt;
    packages.push_back(*package);
  }
  return packages;
}

void Uv::remember_files(const Json& packages, const Strings& arguments) const {
  if (!knows_every_place()) return;
  const std::string places = key_of(places_key(), arguments);
  for (const Json& package : packages) {
    if (!package.contains("marker") && (package.contains("wheels") || package.contains("sdist")))
      cache::remember(key_of("files of", pin_of(package), places), package);
  }
}

/// Nothing where the stand-in for pyspark is why it fails.
std::optional<Json> Uv::compile(const Json& preferred) const {
  // From the most wanted outcome to the least: what this Spark supports, and wheels where building for the target
  // would not work. A pin that defeats these is the user's choice, which `check` then judges.
  Strings supported = request_.spark.constraints;
  std::erase_if(supported, [&](const std::string& line) { return requirements_.pins(name_in(line)); });
  std::vector<std::pair<Strings, Strings>> attempts;
  if (request_.target.chosen) {
    attempts.push_back({supported, {"--only-binary=:all:"}});
    attempts.emplace_back(supported,
                          split("--only-binary=numpy --only-binary=pandas --only-binary=pyarrow --only-binary=scipy "
                                "--only-binary=scikit-learn --only-binary=grpcio --only-binary=pillow"));
  }
  if (!supported.empty()) attempts.push_back({supported, {}});
  attempts.emplace_back();

  Outcome outcome;
  for (const auto& [more_constraints, more_arguments] : attempts) {
    if (auto known = compile_from_known_files(preferred, more_constraints, more_arguments)) return known;
    const fs::path lock = scratch_file("pylock.toml", to_toml(new_pylock(preferred)));
    outcome = run(compile_command(lock, more_constraints, more_arguments));
    // Even the metadata of such a source is not to be had without the library, and only uv knows that it needs it.
    if (const std::string unbuilt = name_in(cut(cut(outcome.err, "Failed to build `").second, "`").first);
        builds_with_library(unbuilt) && !std::ranges::contains(built_with_libraries_, unbuilt)) {
      Uv equipped = *this;
      equipped.built_with_libraries_.push_back(unbuilt);
      return equipped.compile(preferred);
    }
    if (outcome.status == 0) {
      Json packages = portable_packages(read_toml(lock), lock.parent_path());
      remember_files(packages, more_arguments);
      return std::optional<Json>(std::in_place, std::move(packages));
    }
    if (!outcome.err.contains("No solution") && more_arguments.empty()) break;
  }
  if (!pyspark_stand_in_.empty() && cut(outcome.err, "No solution").second.contains("pyspark")) return std::nullopt;
  throw explain("resolve the requirements", outcome.err);
}

/// pyspark stays out, and yet delta-spark and its like must get a release that fits it. So a stand-in of the cluster's
/// version takes part. A pin that defeats this is the user's choice, which `check` then judges.
Json Uv::compile_for_spark(const Json& preferred) const {
  for (const std::string& version :
       std::ranges::contains(left_out(), "pyspark") ? request_.spark.pyspark_versions : Strings()) {
    Uv uv = *this;
    uv.pyspark_stand_in_ = write_stand_in({"pyspark", version}, cache::scratch().fresh());
    if (auto packages = uv.compile(preferred)) return *std::move(packages);
  }
  return compile(preferred).value();
}

LockedPackages Uv::resolve(const std::map<std::string, std::string>& present) const {
  const Json locked = versions_only(request_.locked);
  // A folder's earlier versions shape the result, so they must not reach another project.
  const std::string history = to_text(locked) + (present.empty() ? requirements_.folder.native() : to_text(present));
  const std::string key = cache::lasting(key_of("resolution and its inputs", inputs_key(), history));
  if (const auto known = recall_resolution(key)) return parse_entries(*known);

  for (const std::string& line : requirements_.left_to_uv) {
    if (line.contains("git+http") && without_credentials(line) != line) {
      throw Error("the project file has a login in the address of {}, which uv would show in git's argument list",
                  name_in(line))
          .hint("remove it from the address, and put it in ~/.netrc or git's credential helper");
    }
  }
  const report::Progress progress("Resolving requirements");
  const std::string latest = cache::lasting(key_of("latest resolution", requirements_.folder.native(), platform_key()));
  Json preferred = request_.upgrade ? Json::array() : locked;
  for (const auto& [name, version] : present) {
    const auto is_named = [&](const auto& line) { return name_in(line.text) == name; };
    const bool is_locked = std::ranges::any_of(preferred, [&](const Json& package) { return package["name"] == name; });
    if (!version.empty() && !is_locked && (!request_.upgrade || std::ranges::none_of(requirements_.wanted, is_named)))
      preferred.push_back({{"name", name}, {"version", version}});
  }
  const Json earlier = cache::recall(latest).value_or(Json::array());
  if (preferred.empty() && present.empty() && !request_.upgrade) preferred = versions_only(earlier);
  Json packages = compile_until_settled(preferred, earlier);
  obey_hashes(packages, requirements_.hashes, requirements_.require_hashes);
  cache::remember(key, {{"packages", packages}, {"inputs", states_of_inputs(packages)}});
  if (present.empty()) cache::remember(latest, packages);
  return parse_entries(packages);
}

std::optional<std::string> Uv::lacks_wheel(const Strings& lines, const Version& python) const {
  Command compile = command({"pip", "compile", "--no-deps", "--only-binary=:all:", "--python-version=" + python.str(),
                             scratch_file("wanted.in", join(lines, "\n"))});
  compile.arguments.append_range(platform_arguments());
  if (const auto homes = indexes_.as_project(lines))
    compile.arguments.push_back(scratch_file("pyproject.toml", *homes));
  const Outcome outcome = run(compile);
  if (outcome.status == 0) return std::nullopt;
  if (contains_any(outcome.err, {"Failed to fetch", "Failed to download"}))
    throw explain("resolve the requirements", outcome.err);
  // Any other failure is the real resolution's to report, with the user's own file and line.
  const Strings words = split(cut(outcome.err, "No solution").second, " \n`=<>~![,(");
  const auto named = std::ranges::find_first_of(lines, words, {}, name_in);
  return named == lines.end() ? std::nullopt : std::optional(*named);
}

Json Uv::select(Json lock, const fs::path& folder) const {
  Json packages = portable_packages(lock, folder);
  std::erase_if(packages.get_ref<Json::array_t&>(),
                [&](const Json& package) { return std::ranges::contains(left_out(), package.value("name", "")); });
  lock["packages"] = packages;
  lock.erase("tool");
  // uv evaluates the markers, by saying what it would install.
  Command plan = command({"pip", "install", "--dry-run", "--output-format=json", "--prefix", cache::scratch().fresh(),
                          "--requirements", scratch_file("pylock.toml", to_toml(lock))});
  plan.arguments.append_range(platform_arguments());
  if (lock.contains("extras"))
    for (const auto& extra : request_.choices.extras) plan.arguments.push_back("--extra=" + extra);
  if (lock.contains("dependency-groups"))
    for (const auto& group : request_.choices.groups) plan.arguments.push_back("--group=" + group);
  const Outcome outcome = run(plan);
  if (outcome.status != 0) throw explain("use the lock", outcome.err);
  Json selected = Json::array();
  const Json changes = Json::parse(outcome.out).at("changes");
  for (Json& package : packages) {
    const auto chosen = [&](const Json& change) {
      return change["name"] == package["name"] &&
             (!change.contains("version") || !package.contains("version") || change["version"] == package["version"]);
    };
    package.erase("marker");
    if (std::ranges::any_of(changes, chosen)) selected.push_back(package);
  }
  return selected;
}

LockedPackages Uv::select(const fs::path& pylock) const {
  const std::string text = read_text(pylock);
  return parse_entries(cache::memo(key_of("pylock", text, pylock.native(), platform_key(), left_out(),
                                          request_.choices.extras, request_.choices.groups),
                                   [&] { return select(parse_toml(text, pylock.native()), pylock.parent_path()); }));
}

LockedPackages Uv::export_lock(const describe::LockFile& lock) const {
  const fs::path& uv_lock = lock.path;
  const std::string key = key_of("uv.lock", read_text(uv_lock), uv_lock.native(), lock.member, platform_key(),
                                 left_out(), request_.choices.extras, request_.choices.groups);
  return parse_entries(cache::memo(key, [&] {
    Command call = command({"export", "--frozen", "--no-default-groups", "--no-editable", "--format=pylock.toml"});
    if (!lock.member.empty()) call.arguments.push_back("--package=" + lock.member);
    for (const auto& extra : request_.choices.extras) call.arguments.push_back("--extra=" + extra);
    for (const auto& group : request_.choices.groups) call.arguments.push_back("--group=" + group);
    const Outcome outcome = run(call);
    if (outcome.status != 0) throw explain(std::format("read {}", uv_lock), outcome.err);
    return select(parse_toml(outcome.out, uv_lock.native()), uv_lock.parent_path());
  }));
}

LockedPackages Uv::without_left_out(LockedPackages packages) const {
  std::erase_if(packages, [&](const auto& package) { return std::ranges::contains(left_out(), package.name); });
  return packages;
}

void Uv::install(const LockedPackages& locked, const fs::path& prefix, UvCache cache) const {
  Json packages = entries_of(locked);
  Strings secrets = indexes_.addresses();
  for (const auto& line : requirements_.wanted) secrets.append_range(split(line.text));
  restore_credentials(packages, secrets);
  Command call = command({"pip", "install", "--quiet", "--prefix", prefix, "--requirements"});
  for (Json& package : packages) {
    if (package.contains("vcs"))
      package["vcs"]["url"] = move_git_logins("git+" + package["vcs"].value("url", ""), call.variables).substr(4);
  }
  call.arguments.push_back(scratch_file("pylock.toml", to_toml(new_pylock(packages))));
  call.arguments.append_range(platform_arguments());
  auto built = locked | std::views::filter(&describe::LockedPackage::is_built);
  const Variables libraries =
      variables_to_build({std::from_range, built | std::views::transform(&describe::LockedPackage::name)});
  call.variables.insert_range(libraries);
  // uv would reuse a wheel that it built under other variables.
  const bool has_own_settings =
      !build_variables_state(variables()).empty() || !requirements_.build_constraints.empty() || !libraries.empty();
  const auto is_kept_by_uv = [](const describe::LockedPackage& package) {
    return package.is_built() && package.folder.empty();
  };
  if (cache == UvCache::bypass || (has_own_settings && std::ranges::any_of(locked, is_kept_by_uv)))
    call.arguments.emplace_back("--no-cache");
  for (const Json& package : packages) {
    if (!package.contains("directory")) continue;
    // setuptools would reuse the project's build folder, and so bring back modules that have been deleted.
    const fs::path work = cache::scratch().fresh();
    make_folders(work);
    call.variables["DIST_EXTRA_CONFIG"] =
        scratch_file("setup.cfg", std::format("[build]\nbuild_base={0}\n[egg_info]\negg_base={0}\n", work));
    call.arguments.push_back("--reinstall-package=" + package.value("name", ""));
  }
  if (const Outcome outcome = run(call); outcome.status != 0) throw explain("install the packages", outcome.err);
}

}  // namespace envship::resolve
