#include "output/artifact.hpp"

#include "output/archive.hpp"
#include "output/bundles.hpp"
#include "output/launch_files.hpp"

namespace envship::output {
namespace {

using enum Format;

const std::map<std::string, Format, std::less<>> formats{
    {"bundle", layered},    {"exe", exe},         {"py-files", py_files}, {"tar.gz", tar_gz},   {"tgz", tar_gz},
    {"tar", tar},           {"tar.zst", tar_zst}, {"tzst", tar_zst},      {"tar.bz2", tar_bz2}, {"tbz2", tar_bz2},
    {"tar.xz", tar_xz},     {"txz", tar_xz},      {"zip", zip},           {"parcel", parcel},   {"squashfs", squashfs},
    {"no-archive", folder}, {"directory", folder}};

Package placed_in(std::vector<File> files, const std::string& folder) {
  for (File& file : files) file.path.insert(0, folder + "/");
  return Package::of({.name = "job", .origin = "files"}, std::move(files));
}

}  // namespace

Strings format_names() { return formats | std::views::keys | std::ranges::to<Strings>(); }

Format format_named(std::string_view name) {
  if (const auto found = formats.find(lower(name)); found != formats.end()) return found->second;
  throw Error("unknown format `{}`; did you mean `{}`?", name, closest(name, format_names()))
      .hint("the formats are {}", join(format_names(), ", "));
}

std::optional<Format> format_of(const fs::path& file) {
  for (const auto& [name, format] : formats) {
    if (lower(file.native()).ends_with("." + name)) return format;
  }
  return std::nullopt;
}

Statistics write_artifact(Environment environment, const std::optional<ProjectFiles>& project,
                          ArtifactSettings settings, const fs::path& path) {
  if (settings.format == layered || settings.format == exe) {
    Statistics statistics;
    LocalBundle local = build_bundle(environment, settings.selection, statistics);
    if (project) set_project(local, project->files, environment.python);
    settings.format == exe ? write_executable(local, path) : write_bundle_folder(local, path, settings.destination);
    return statistics;
  }
  if (settings.format == py_files) {
    if (project) environment.packages.push_back(placed_in(project->files, environment.python.site_packages()));
  } else if (project) {
    environment.packages.push_back(placed_in(project->files, "job"));
    const fs::path top = fs::path(bundle::placeholder) / "job";
    point_at_project(environment.variables, {top, full_path(top / project->job_folder)});
  }
  if (settings.format == parcel) {
    settings.root = settings.parcel.name + "-" + settings.parcel.version;
    settings.selection.prefix = fs::path(settings.parcel.root) / settings.root;
    environment.packages.push_back(parcel_metadata(settings.parcel, environment));
  }
  if (settings.selection.prefix.empty()) settings.selection.prefix = movable_prefix();
  return write_archive(environment, settings, path);
}

}  // namespace envship::output
