#include "base/report.hpp"
#include "cli/commands.hpp"
#include "describe/conda_file.hpp"
#include "document/documents.hpp"
#include "output/destination.hpp"
#include "pipeline/build.hpp"
#include "pipeline/configure.hpp"
#include "resolve/pylock.hpp"

namespace envship::cli {
namespace {

/// Locking again is routine and takes no --force, so it replaces nothing but a lock.
void require_free_for_lock(const fs::path& path) {
  if (fs::is_directory(path)) throw Error("{} is a folder", path).hint("name a file");
  output::require_replaceable(path);
  if (!fs::exists(path) || fs::is_empty(path)) return;
  const describe::Format& format = describe::format_of(path);
  if (&format != &describe::pylock_format && &format != &describe::explicit_list_format)
    throw Error("{} is not a lock, and the lock would replace it", path)
        .hint("choose another name, or remove it yourself");
}

void write_whole(const fs::path& path, std::string_view text) {
  require_free_for_lock(path);
  const TempFolder staging(path.parent_path());
  write_file(staging.path() / "lock", text);
  output::put_in_place(staging.path() / "lock", path);
}

/// The versions and commits of a lock that is there already stay where they can.
pipeline::Goal goal_after(const std::string& output) {
  pipeline::Goal goal{.lock_only = true};
  const fs::path earlier = output.empty() ? "pylock.toml" : output;
  if (earlier.extension() != ".toml" || !fs::is_regular_file(earlier)) return goal;
  const Json lock = read_toml(earlier);
  goal.earlier_lock = at_path(lock, "/packages");
  goal.earlier_models = lock.value(Json::json_pointer("/tool/envship/models"), goal.earlier_models);
  return goal;
}

fs::path path_for(const describe::Lock& lock, const describe::Source& source, const std::string& output) {
  const bool has_conda = !lock.conda_packages.empty();
  const char* usual = has_conda ? "conda-explicit.txt" : "pylock.toml";
  const fs::path path = full_path(output.empty() ? usual : output);
  if (path == source.path && !source.is(describe::pylock_format))
    throw Error("{} is the file that is being locked", path).hint("choose another name");
  if (has_conda == (path.extension() == ".toml")) {
    throw Error("{} is the wrong name for this lock", path.filename())
        .hint("{}", has_conda ? "conda packages need an explicit list, such as conda-explicit.txt"
                              : "use pylock.toml or pylock.NAME.toml");
  }
  return path;
}

void write_pylock(const fs::path& path, const pipeline::Built& built, const describe::Source& source) {
  Json document = resolve::new_pylock(resolve::relative_to(entries_of(built.lock.wheels), path.parent_path()),
                                      built.environment.python.version);
  if (source.is(describe::pyproject_format) && source.path.parent_path() == path.parent_path())
    document["tool"]["envship"]["locks"] = source.path.filename();
  if (!built.lock.asked.empty()) document["tool"]["envship"]["locked-for"] = built.lock.asked;
  document["tool"]["envship"]["indexes"] = built.lock.indexes_digest;
  if (!built.lock.models.empty()) document["tool"]["envship"]["models"] = built.lock.models;
  write_whole(path, to_toml(document));
}

/// Returns the files. conda's list cannot hold wheels, so they get a pylock beside it.
Strings write_lock(const fs::path& path, const pipeline::Built& built, const describe::Source& source) {
  if (built.lock.conda_packages.empty()) {
    write_pylock(path, built, source);
    return {path};
  }
  require_free_for_lock(path);
  Strings written;
  fs::path pylock;
  if (!built.lock.wheels.empty()) {
    pylock = std::format("pylock.{}.toml", replace_all(path.stem().native(), ".", "-"));
    write_pylock(written.emplace_back(path.parent_path() / pylock), built, source);
  }
  write_whole(written.emplace_back(path), write_explicit_list(built.lock, pylock));
  return written;
}

Result confirm_lock(const config::Config& config, pipeline::Stores& stores, const describe::Source& source) {
  std::ignore = build(config, stores, source, {});
  report::note(source.str() + " is up to date");
  return {{{"path", source.path}, {"files", Json::array()}}, source.path.native() + "\n"};
}

Result run_lock(const config::Flags& flags, const std::string& output) {
  const config::Config config = pipeline::configure(flags);
  pipeline::Stores stores(config);
  describe::Source source = pipeline::find_source(config);
  if (config.packages.locked) return confirm_lock(config, stores, source);
  if (source.is(describe::pylock_format)) source = source.unlocked();
  pipeline::announce(source, config);
  const pipeline::Built built = build(config, stores, source, goal_after(output));
  const fs::path path = path_for(built.lock, source, output);
  const Strings written = write_lock(path, built, source);

  report::note(std::format("Locked {} for {}",
                           count_of(built.lock.wheels.size() + built.lock.conda_packages.size(), "package"),
                           config.target.platform.str()));
  if (pipeline::default_source(config).path != path)
    report::note(
        std::format("To use it, pass --env {}", shell_quote(path.lexically_proximate(fs::current_path()).native())));
  return {{{"path", path}, {"files", written}}, path.native() + "\n"};
}

}  // namespace

void add_lock(const Subcommand& envship) {
  const auto flags = std::make_shared<config::Flags>();
  const auto output = std::make_shared<std::string>();
  envship.add("lock", "Pin every version in a standard lock that --env reads back")
      .option("job JOB", flags->submission.job, "The job, whose script block or folder names the requirements")
      .option("-o,--output PATH", *output, "By default pylock.toml, or conda-explicit.txt for conda packages")
      .environment_options(*flags)
      .runs([=] { return run_lock(*flags, *output); });
}

}  // namespace envship::cli
