#include "resolve/system_libraries.hpp"

#include <set>

#include "base/hash.hpp"
#include "base/report.hpp"
#include "cache/cache.hpp"
#include "describe/conda_file.hpp"
#include "document/documents.hpp"
#include "environment/inventory.hpp"
#include "installed/prefix.hpp"
#include "resolve/micromamba.hpp"

namespace envship::resolve {
namespace {

using describe::conda_name_in;

constexpr std::string_view libraries_table =
#include "resolve/system_libraries.toml.inc"
    ;

const Json& known_libraries() {
  static const Json table = parse_toml(libraries_table, "system_libraries.toml");
  return table;
}

/// The spec whose `list` has the name.
std::optional<std::string> spec_listing(const char* list, const std::string& name) {
  for (const auto& [spec, entry] : known_libraries().items()) {
    if (std::ranges::contains(entry.value(list, Strings()), name)) return spec;
  }
  return std::nullopt;
}

/// The wheels that need each spec.
using Needs = std::map<std::string, std::set<std::string>>;

Needs find_needs(const Environment& environment) {
  auto inventories = take_inventories(environment, {});
  std::set<std::string> present;
  for (const Inventory& inventory : inventories) present.insert_range(inventory.libraries);
  Needs needs;
  for (auto [package, inventory] : std::views::zip(environment.packages, inventories)) {
    if (package.info.origin != "wheel") continue;
    inventory.binaries.merge(inventory.other_libraries);
    for (const Elf& elf : inventory.binaries | std::views::values) {
      for (const std::string& library : elf.arch == environment.arch ? elf.needed : Strings()) {
        const auto spec = present.contains(library) ? std::nullopt : spec_listing("libraries", library);
        if (spec) needs[*spec].insert(package.info.name);
      }
    }
  }
  return needs;
}

const Package* conda_package(const Environment& environment, const std::string& name) {
  return environment.find("conda:" + name);
}

/// The packages of these specs, and those below them. The prefix also has a Python, which is no part of that.
std::vector<Package> solve_libraries(CondaRequest request, const Strings& specs, const Strings& pins) {
  request.specs.insert_range(request.specs.begin(), specs);
  request.specs.append_range(pins);
  const Environment prefix = installed::read_cached_prefix(create_conda_prefix(request));
  std::vector<Package> packages;
  for (Strings waiting = specs; !waiting.empty();) {
    const Package* package = conda_package(prefix, conda_name_in(waiting.back()));
    waiting.pop_back();
    const auto is_it = [&](const Package& taken) { return taken.info.name == package->info.name; };
    if (package == nullptr || package->info.name == "python" || std::ranges::any_of(packages, is_it)) continue;
    packages.push_back(*package);
    waiting.append_range(package->info.depends);
  }
  return packages;
}

/// The environment keeps its own OpenSSL and the like, so the libraries must be builds that work with those.
std::vector<Package> libraries_for(const Environment& environment, const Strings& specs, const Platform& target) {
  const CondaRequest request{.specs = interpreter_specs(environment.python.version.series().str()), .platform = target};
  std::vector<Package> packages = solve_libraries(request, specs, {});
  Strings pins;
  bool differs = false;
  for (const Package& package : packages) {
    if (const Package* own = conda_package(environment, package.info.name)) {
      pins.push_back(own->info.name + "==" + own->info.version);
      differs = differs || own->info.version != package.info.version;
    }
  }
  if (differs) packages = solve_libraries(request, specs, pins);
  std::erase_if(packages,
                [&](const Package& package) { return conda_package(environment, package.info.name) != nullptr; });
  return packages;
}

}  // namespace

void add_system_libraries(Environment& environment, const Platform& target, const Strings& without) {
  Needs needs = cache::memo(key_of("system libraries", environment.fingerprint(), libraries_table),
                            [&] { return find_needs(environment); });
  std::erase_if(needs, [&](const auto& need) {
    const std::string name = conda_name_in(need.first);
    return std::ranges::contains(without, name) || conda_package(environment, name) != nullptr;
  });
  if (needs.empty()) return;
  const auto specs = needs | std::views::keys | std::ranges::to<Strings>();
  const auto users = needs | std::views::values | std::views::join | std::ranges::to<std::set>();
  const std::string which =
      std::format("{} from conda-forge, for {}", join(specs, ", "), join({std::from_range, users}, ", "));
  try {
    environment.packages.append_range(libraries_for(environment, specs, target));
    report::note("Adding " + which);
  } catch (const Unsolvable& error) {
    // The library may serve a plug-in that the job never loads. If it does not, the checks stop the job.
    report::warn(std::format("cannot add {}\n{}", which, error.what()));
  }
}

bool is_known_library(const std::string& library) { return spec_listing("libraries", library).has_value(); }

bool builds_with_library(const std::string& distribution) { return spec_listing("builds", distribution).has_value(); }

Variables variables_to_build(const Strings& distributions) {
  std::set<std::string> specs;
  for (const std::string& name : distributions) {
    if (const auto spec = spec_listing("builds", name)) {
      specs.insert(*spec);
      specs.insert_range(known_libraries()[*spec].value("build_with", Strings()));
    }
  }
  if (specs.empty()) return {};
  const fs::path prefix = create_conda_prefix({.specs = {std::from_range, specs}, .platform = Platform::host()});
  const auto first = [&](const char* name, const char* folder) {
    const auto rest = variable(name);
    return Variables::value_type(name, (prefix / folder).native() + (rest ? ":" + *rest : ""));
  };
  // Not the machine's own copy as well: the build must link to the library that travels.
  return {first("PATH", "bin"),
          first("CPATH", "include"),
          first("LIBRARY_PATH", "lib"),
          {"PKG_CONFIG_LIBDIR", prefix / "lib/pkgconfig"},
          {"PKG_CONFIG_PATH", prefix / "lib/pkgconfig"}};
}

}  // namespace envship::resolve
