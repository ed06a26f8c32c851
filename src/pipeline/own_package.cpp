#include "pipeline/own_package.hpp"

#include "base/helpers.hpp"
#include "base/machine.hpp"
#include "environment/elf.hpp"
#include "environment/user_code.hpp"

namespace envship::pipeline {
namespace {

void add_with_libraries(std::vector<File>& files, const fs::path& program, const std::string& path) {
  if (std::ranges::contains(files, path, &File::path)) return;
  files.push_back(File::copy_of(program, path));
  for (const std::string& library : read_elf(Fd(program)).value().needed) {
    if (!is_part_of_glibc(library)) add_with_libraries(files, helper("lib/" + library), "lib/envship/lib/" + library);
  }
}

}  // namespace

void add_own_package(Environment& environment) {
  if (environment.arch != host_arch()) {
    throw Error("spark.pyspark.virtualenv needs envship on the driver, and this one is not for {}", environment.arch)
        .hint("use --env and --with instead");
  }
  const std::string site = environment.python.site_packages();
  std::vector<File> files{File::with_text(site + "/envship-context.pth", "import envship._context_hook\n"),
                          File::copy_of(helper("share/cacert.pem"), "lib/envship/share/cacert.pem")};
  add_with_libraries(files, own_executable(), "bin/envship");
  for (const auto& name : Strings{"bin/uv", "bin/micromamba", "bin/launcher-" + host_arch()})
    add_with_libraries(files, helper(name), "lib/envship/" + name);
  Strings visited;
  add_user_code(files, helper("python/envship"), site + "/envship", visited);
  environment.remove_distribution("envship");
  environment.packages.push_back(Package::of(
      {.name = "envship", .version = ENVSHIP_VERSION, .origin = "files", .provides = {{"envship", ENVSHIP_VERSION}}},
      std::move(files)));
}

}  // namespace envship::pipeline
