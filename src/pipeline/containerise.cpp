#include "pipeline/containerise.hpp"

#include "base/report.hpp"
#include "cache/cached_folder.hpp"
#include "environment/elf.hpp"
#include "resolve/micromamba.hpp"

namespace envship::pipeline {
namespace {

/// An image from scratch needs a C library. conda-forge's sysroots are the releases of CentOS and its heirs.
Package glibc_package(const Platform& needed) {
  constexpr std::array<Version, 3> sysroots{{{2, 28}, {2, 34}, {2, 39}}};
  const Platform target{needed.arch, *std::ranges::lower_bound(sysroots, std::min(needed.glibc, sysroots.back()))};
  const std::string version = target.glibc.str();
  const fs::path prefix = resolve::create_conda_prefix(
      {.specs = {std::format("sysroot_{}={}", target.conda_subdir(), version)}, .platform = target});
  cache::verify_folder_of(prefix);
  std::vector<File> files{File::link("lib", "lib64")};
  for (const fs::path& library : list_folder(prefix / (target.arch + "-conda-linux-gnu/sysroot/lib64"))) {
    const std::string name = library.filename();
    if (is_part_of_glibc(name) && name.contains(".so.") && fs::exists(library))
      files.push_back(File::copy_of(library, "lib64/" + name));
  }
  return Package::of({.name = "glibc", .version = version, .origin = "files"}, std::move(files));
}

constexpr std::string_view project_beside_mount = "/app/project";

void add_project_layers(std::vector<image::ImageLayer>& layers, const project::Project& project,
                        const Environment& environment) {
  const fs::path top = project_in_image(project);
  layers.push_back(
      image::package_layer(Package::of({.name = "job"}, project.layer_files()), top.native(), environment));
  if (top == bundle::job_mount) return;
  const fs::path mount = bundle::job_mount;
  const File link = File::link(mount.filename(), top.filename() / project.layout.job_folder);
  layers.push_back(
      image::package_layer(Package::of({.name = "job's folder"}, {link}), mount.parent_path().native(), environment));
}

}  // namespace

fs::path project_in_image(const project::Project& project) {
  return project.layout.job_folder.empty() ? bundle::job_mount : project_beside_mount;
}

image::Pushed containerise(const config::Config& config, const Built& built, const std::string& tag) {
  output::Statistics statistics;
  const Environment& environment = built.environment;
  const image::Reference destination(tag);
  const image::BaseImage below = report::timed(
      "base image", [&] { return image::open_base(image::Reference(config.transport.image_base), environment.arch); });
  const output::ProjectFolders folders{built.project ? project_in_image(*built.project) : "",
                                       std::string(bundle::job_mount)};
  auto layers = report::timed("image layers", [&] {
    return image::environment_layers(environment, {.slim = config.packages.slim}, folders, statistics);
  });
  const Version glibc = statistics.summary.glibc;
  if (!below.repository) {
    layers.insert(layers.begin(), {image::package_layer(glibc_package({environment.arch, glibc}), "/", environment),
                                   image::temporary_folders_layer()});
  }
  if (image::has_environment(below)) {
    Strings replaced{std::string(bundle::placeholder)};
    if (built.project)
      replaced.append_range(std::array{std::string(bundle::job_mount), std::string(project_beside_mount)});
    layers.insert(layers.begin(), image::whiteout_layer(replaced));
  }
  if (built.project) add_project_layers(layers, *built.project, environment);
  return report::timed("push", [&] { return image::push_image(below, layers, glibc, destination); });
}

}  // namespace envship::pipeline
