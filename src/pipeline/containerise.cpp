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

}  // namespace

image::Pushed containerise(const config::Config& config, const Built& built, const std::string& tag) {
  output::Statistics statistics;
  const Environment& environment = built.environment;
  const image::Reference destination(tag);
  const image::BaseImage below = report::timed(
      "base image", [&] { return image::open_base(image::Reference(config.transport.image_base), environment.arch); });
  auto layers = report::timed("image layers", [&] {
    return image::environment_layers(environment, {.slim = config.packages.slim}, statistics);
  });
  const Version glibc = statistics.summary.glibc;
  if (!below.repository) {
    layers.insert(layers.begin(), {image::package_layer(glibc_package({environment.arch, glibc}), "/", environment),
                                   image::temporary_folders_layer()});
  }
  if (image::has_environment(below)) layers.insert(layers.begin(), image::whiteout_layer());
  if (built.project) layers.push_back(image::package_layer(built.project->code, bundle::job_mount, environment));
  return report::timed("push", [&] { return image::push_image(below, layers, glibc, destination); });
}

}  // namespace envship::pipeline
