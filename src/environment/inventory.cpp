#include "environment/inventory.hpp"

#include <set>

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "cache/cache.hpp"

namespace envship {
namespace {

std::string top_level_module(std::string_view path, const Interpreter& python) {
  if (!path.starts_with(python.library) || !ends_with_any(path, {".py", ".so", ".pyc"})) return "";
  for (const std::string& root :
       {python.site_packages() + "/", python.library + "/lib-dynload/", python.library + "/"}) {
    if (path.starts_with(root))
      return std::string(path.substr(root.size(), path.find_first_of("/.", root.size()) - root.size()));
  }
  return "";
}

Inventory take_inventory(const Package& package, const Interpreter& python, const Selection& selection) {
  Inventory inventory;
  std::set<std::string> modules;
  for (const File& file : package.files()) {
    if (selection.judge(file.path, python) != Selection::Verdict::keep) continue;
    modules.insert(top_level_module(file.path, python));
    if (is_shared_library_name(file.path)) inventory.libraries.push_back(fs::path(file.path).filename());
    if (file.path.ends_with("-darwin.so") || file.path.ends_with("-win_amd64.pyd"))
      inventory.foreign.push_back(file.path);
    const bool is_essential = is_essential_binary(file.path);
    if (!is_essential && (!is_shared_library_name(file.path) || is_in_tests(file.path))) continue;
    if (file.text || file.kind == Kind::folder || !file.problem.empty()) continue;
    try {
      if (auto elf = read_elf(Fd(file.source)))
        (is_essential ? inventory.binaries : inventory.other_libraries)[file.path] = *std::move(elf);
    } catch (const Error&) {
      if (is_essential) inventory.malformed.push_back(file.path);
    }
  }
  inventory.modules.assign_range(modules);
  return inventory;
}

}  // namespace

std::vector<Inventory> take_inventories(const Environment& environment, const Selection& selection) {
  const std::string settings = selection.key();
  return parallel_map(environment.packages, [&](const Package& package) -> Inventory {
    if (!package.files) return {};
    return cache::memo(key_of("inventory", package.fingerprint, settings),
                       [&] { return take_inventory(package, environment.python, selection); });
  });
}

}  // namespace envship
