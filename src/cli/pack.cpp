#include "base/parallel.hpp"
#include "base/report.hpp"
#include "bundle/seal.hpp"
#include "cli/commands.hpp"
#include "output/artifact.hpp"
#include "output/destination.hpp"
#include "pipeline/checks.hpp"
#include "pipeline/configure.hpp"

namespace envship::cli {
namespace {

using output::Format;

struct PackArguments {
  config::Flags flags;
  output::ArtifactSettings settings;
  std::string output;
  std::string format = "infer";
  std::string level;
  std::string threads;
  bool force = false;
  bool no_zip64 = false;
  bool version = false;
  bool ignored = false;
  std::string ignored_value;
};

Format choose_format(const PackArguments& arguments) {
  if (arguments.format != "infer") return output::format_named(arguments.format);
  if (arguments.output.empty()) return Format::tar_gz;
  if (const auto format = output::format_of(arguments.output)) return *format;
  throw Error("cannot tell the format from the name {}", arguments.output)
      .hint("give --format: {}", join(output::format_names(), ", "));
}

int level_for(Format format, const std::string& text) {
  const auto level = to_number(text);
  const std::uint64_t most = format == Format::tar_zst ? 19 : 9;
  if (!level || *level > most) throw UsageError("--compress-level takes 0 to {}", most);
  return std::max(static_cast<int>(*level), format == Format::tar_bz2 ? 1 : 0);
}

void use_threads(const std::string& text) {
  if (text == "-1") return;
  const std::uint64_t count = to_number(text).value_or(0);
  if (count < 1) throw Error("--n-threads must be 1 or more, or -1 for all cores");
  limit_threads(static_cast<int>(std::min(count, 1024UL)));
}

/// conda-pack's rules for its flags.
output::ArtifactSettings settle(const PackArguments& arguments) {
  output::ArtifactSettings settings = arguments.settings;
  settings.format = choose_format(arguments);
  settings.root = trim(settings.root, "/");
  settings.zip64 = !arguments.no_zip64;
  settings.selection.slim = arguments.flags.slim;
  settings.selection.modules_only = settings.format == Format::py_files;
  if (!arguments.level.empty()) settings.level = level_for(settings.format, arguments.level);
  if (!arguments.threads.empty()) use_threads(arguments.threads);
  if (!settings.root.empty() && !bundle::is_safe_path(settings.root))
    throw Error("--arcroot {} leaves the archive", settings.root);
  const bool placed = !settings.root.empty() || !settings.selection.prefix.empty();
  if (placed && (settings.format == Format::parcel || settings.format == Format::layered ||
                 settings.format == Format::exe || settings.format == Format::py_files)) {
    throw Error("this format takes neither --arcroot nor --dest-prefix").hint("leave them out");
  }
  if ((settings.parcel.name + settings.parcel.distro).contains('-'))
    throw Error("a parcel's name and distro cannot hold a hyphen");
  return settings;
}

fs::path choose_path(const PackArguments& arguments, output::ArtifactSettings& settings, const std::string& name) {
  output::Parcel& parcel = settings.parcel;
  if (parcel.name.empty()) parcel.name = replace_all(name, "-", "_");
  if (parcel.version.empty()) parcel.version = std::format("{:%Y.%m.%d}", std::chrono::system_clock::now());
  if (!arguments.output.empty()) return full_path(arguments.output);
  if (settings.format == Format::parcel)
    return full_path(std::format("{}-{}-{}.parcel", parcel.name, parcel.version, parcel.distro));
  if (arguments.format == "infer") return full_path(name + ".tar.gz");
  return full_path(name + "." + (settings.format == Format::py_files ? "zip" : arguments.format));
}

void require_free(const fs::path& path, Format format, bool force) {
  output::require_replaceable(path);
  if (fs::is_regular_file(path) && (describe::marks_project(path.filename().native()) || path.extension() == ".py" ||
                                    lower(path.filename().native()) == "envship.toml"))
    throw Error("{} is a project file, and the output would replace it", path).hint("choose another name");
  if (force) make_folders(path.parent_path());
  if (!fs::exists(path.parent_path()))
    throw Error("the folder {} does not exist", path.parent_path()).hint("create it, or pass --force");
  if (!fs::exists(path) || (fs::is_directory(path) && fs::is_empty(path))) return;
  const auto holds_only = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::all_of(list_folder(path),
                               [&](const fs::path& entry) { return one_of(entry.filename().native(), names); });
  };
  const bool is_bundle = fs::exists(path / "manifest.json") && holds_only({"python", "manifest.json", "layers"});
  if (is_bundle && format == Format::layered) return;
  // Even with --force, a mistyped name must not cost a folder of the user's own.
  if (fs::is_directory(path) && !is_bundle &&
      !(fs::is_regular_file(path / "bin/python") && bundle::read_seal(Fd(path / "bin/python")))) {
    throw Error("{} is a folder that envship did not write", path).hint("choose another name, or remove it yourself");
  }
  if (!force) throw Error("{} already exists", path).hint("pass --force to replace it");
}

/// A zip of modules is for the Python that is already there.
Version python_on_nodes(const Target& target) {
  if (!target.python.empty()) return target.python;
  if (!find_program("python3")) return {};
  const Version version(cut(run({.arguments = {"python3", "--version"}}).out, " ").second);
  return version >= Version(3, 7) ? version.series() : Version();
}

Result summarise(const fs::path& path, output::Statistics statistics) {
  const auto size = fs::is_directory(path)
                        ? std::ranges::fold_left(walk(path) | std::views::transform(&Found::size), 0ULL, std::plus())
                        : fs::file_size(path);
  const Summary& summary = statistics.summary;
  std::ranges::sort(statistics.sizes, std::greater());
  Strings largest;
  for (const auto& [bytes, name] : statistics.sizes | std::views::take(5))
    largest.push_back(name + " " + human_size(bytes));
  if (statistics.reused < statistics.packages) report::note("Largest: " + join(largest, ", "));
  if (summary.slimmed_size > 0) {
    report::note(std::format("--slim saved {}, with {} that can no longer be imported",
                             human_size(summary.slimmed_size), count_of(summary.slimmed_modules, "test module")));
  }
  report::note(
      std::format("Packed {}, in {:.2f} s", pipeline::summary_of(statistics, size), report::seconds_since_start()));
  return {{{"path", path},
           {"size", size},
           {"unpacked_size", summary.size},
           {"files", summary.files},
           {"packages", statistics.packages},
           {"reused", statistics.reused},
           {"slimmed_size", summary.slimmed_size}},
          path.native() + "\n"};
}

/// To conda-pack, --include only brings back what --exclude took. With a job, both are for its project too.
void share_filters(config::Flags& flags, std::vector<Selection::Filter>& filters) {
  if (flags.submission.job.empty()) return;
  const bool only_includes = std::ranges::all_of(filters, &Selection::Filter::include);
  Strings& includes = only_includes ? flags.include : flags.bring_back;
  for (const auto& [include, pattern] : filters) (include ? includes : flags.exclude).push_back(pattern);
  if (only_includes) filters.clear();
}

Result pack(PackArguments arguments) {
  if (!arguments.flags.env.empty() && !arguments.flags.conda_name.empty())
    throw Error("give the environment's name or its path, not both");
  output::ArtifactSettings settings = settle(arguments);
  if (!arguments.output.empty()) require_free(full_path(arguments.output), settings.format, arguments.force);
  share_filters(arguments.flags, settings.selection.filters);

  const config::Config config = pipeline::configure(arguments.flags);
  pipeline::Stores stores(config);
  const bool is_zip_of_modules = settings.format == Format::py_files;
  const describe::Source source = pipeline::choose_source(config);
  const pipeline::Built built =
      build(config, stores, source,
            {.for_cluster = false,
             .modules_only = is_zip_of_modules,
             .python_on_nodes = is_zip_of_modules ? python_on_nodes(config.target) : Version()});
  check_binaries(config, built, settings.selection);

  const fs::path path = choose_path(arguments, settings, built.environment.name);
  require_free(path, settings.format, arguments.force);
  if (fs::exists(path)) output::require_replaceable(path, built.inputs());
  const bool is_in_prefix = source.kind == describe::Source::Kind::prefix && is_inside(path, source.path);
  if (is_in_prefix && fs::exists(path) && !output::format_of(path))
    throw Error("the output would replace {}, which it is made from", path).hint("choose another name for it");
  settings.destination = path;
  const TempFolder staging(path.parent_path());
  const fs::path made = staging.path() / path.filename();
  const auto code = project_files(built, settings.format);
  const auto statistics =
      report::timed("write", [&] { return output::write_artifact(built.environment, code, settings, made); });
  output::put_in_place(made, path);
  return summarise(path, statistics);
}

}  // namespace

void add_pack(const Subcommand& envship) {
  const auto arguments = std::make_shared<PackArguments>();
  output::ArtifactSettings& settings = arguments->settings;
  const auto filter = [&settings](bool include) {
    return
        [&settings, include](const std::string& pattern) { settings.selection.filters.push_back({include, pattern}); };
  };
  envship.add("pack", "Write an environment as an archive, a bundle or one executable")
      .option("job JOB", arguments->flags.submission.job, "A job whose project goes in too")
      .option("-o,--output PATH", arguments->output, "The file or folder to write")
      .option("--format FORMAT", arguments->format,
              "bundle, exe, py-files, tar.gz, tar, tar.zst, tar.bz2, tar.xz, zip, squashfs, parcel or directory; by "
              "default the output's suffix")
      .flag("-f,--force", arguments->force, "Replace the output, and create the folders above it")
      .flag("--no-check", arguments->flags.no_check, "Skip the checks of the binaries")
      .environment_options(arguments->flags)
      .heading("As in conda-pack and venv-pack")
      .option("-p,--prefix PATH", arguments->flags.env, "The same as --env")
      .option("-n,--name NAME", arguments->flags.conda_name, "A conda environment by name")
      .option("--exclude PATTERN", filter(false), "Leave out the files that match, of the project too")
      .option("--include PATTERN", filter(true), "Bring back excluded files, or ship more of the project")
      .option("--arcroot PATH", settings.root, "The top folder in the archive")
      .option("-d,--dest-prefix PATH", settings.selection.prefix, "Where the environment will be, if that is known")
      .option("--compress-level LEVEL", arguments->level, "0 to 9, or to 19 for zstd; slower than the default")
      .option("-j,--n-threads COUNT", arguments->threads, "At most this many threads; all cores by default")
      .flag("--zip-symlinks", settings.zip_links, "Store links in a zip, not their targets")
      .flag("--no-zip-64", arguments->no_zip64, "Fail where a zip would need ZIP64")
      .option("--parcel-root PATH", settings.parcel.root, "Where the cluster unpacks parcels")
      .option("--parcel-name NAME", settings.parcel.name, "By default the environment's name")
      .option("--parcel-version VERSION", settings.parcel.version, "By default today's date")
      .option("--parcel-distro NAME", settings.parcel.distro, "By default el7")
      .flag("--ignore-editable-packages,--ignore-missing-files", arguments->ignored,
            "Accepted; envship packs what is on disk")
      .option("--python-prefix PATH", arguments->ignored_value, "Accepted; the interpreter always travels")
      .flag("--version", arguments->version, "")
      .runs([=] {
        try {
          return arguments->version ? Result{.text = "envship " ENVSHIP_VERSION "\n"} : pack(*arguments);
        } catch (const Interrupted&) {
          throw Error("Interrupted");  // Status 1, as conda-pack has it.
        }
      });
}

}  // namespace envship::cli
