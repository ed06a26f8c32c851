#include "base/report.hpp"
#include "cli/commands.hpp"
#include "describe/conda_file.hpp"
#include "document/documents.hpp"
#include "pipeline/build.hpp"
#include "resolve/pylock.hpp"

namespace envship::cli {
namespace {

void write_whole(const fs::path& path, std::string_view text) {
  if (fs::is_directory(path)) throw Error("{} is a folder", path).hint("name a file");
  const TempFolder staging(path.parent_path());
  write_file(staging.path() / "lock", text);
  move_into_place(staging.path() / "lock", path);
}

Result lock(const steps::Options& options, const std::string& output) {
  steps::Context context(options);
  source::Origin origin = source::find_origin(context.options.env, context.job());
  if (origin.kind == source::Origin::Kind::pylock) origin = source::unlocked(origin);
  report::note("Using " + origin.describe());
  source::Request request = context.request(true);
  request.lock_only = true;
  if (const fs::path earlier = output.empty() ? "pylock.toml" : output;
      earlier.extension() == ".toml" && fs::is_regular_file(earlier))
    request.locked = at_path(read_toml(earlier), "/packages");
  const source::Built built = build_environment(context, origin, request);

  const bool has_conda = !built.conda_packages.empty();
  const fs::path path = full_path(!output.empty() ? output : (has_conda ? "conda-explicit.txt" : "pylock.toml"));
  if (path == origin.path && origin.kind != source::Origin::Kind::pylock)
    throw Error("{} is the file that is being locked", path).hint("choose another name");
  if (has_conda == (path.extension() == ".toml")) {
    throw Error("{} is the wrong name for this lock", path.filename())
        .hint("{}", has_conda ? "conda packages need an explicit list, such as conda-explicit.txt"
                              : "use pylock.toml or pylock.NAME.toml");
  }
  Strings written;
  const fs::path pylock =
      has_conda ? path.parent_path() / std::format("pylock.{}.toml", replace_all(path.stem().native(), ".", "-"))
                : path;
  if (!has_conda || !built.wheels.empty()) {
    Json document =
        source::new_pylock(source::relative_to(built.wheels, pylock.parent_path()), built.environment.python.version);
    if (origin.kind == source::Origin::Kind::project && origin.path.parent_path() == pylock.parent_path())
      document["tool"]["envship"]["locks"] = origin.path.filename();
    write_whole(written.emplace_back(pylock), to_toml(document));
  }
  if (has_conda)
    write_whole(written.emplace_back(path), source::write_explicit_list(built.conda_packages, built.declared_variables,
                                                                        built.wheels.empty() ? "" : pylock.filename()));
  report::note(std::format("Locked {} for {}", count_of(built.wheels.size() + built.conda_packages.size(), "package"),
                           context.target.str()));
  if (source::find_origin("", context.job()).path != path)
    report::note(
        std::format("To use it, pass --env {}", shell_quote(path.lexically_proximate(fs::current_path()).native())));
  return {{{"path", path}, {"files", written}}, path.native() + "\n"};
}

}  // namespace

void add_lock(const Subcommand& envship) {
  const auto options = std::make_shared<steps::Options>();
  const auto output = std::make_shared<std::string>();
  envship.add("lock", "Pin every version in a standard lock that --env reads back")
      .option("job JOB", options->submission.job, "The job, whose script block or folder names the requirements")
      .option("-o,--output PATH", *output, "By default pylock.toml, or conda-explicit.txt for conda packages")
      .environment_options(*options)
      .runs([=] { return lock(*options, *output); });
}

}  // namespace envship::cli
