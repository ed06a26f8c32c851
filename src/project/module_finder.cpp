#include "project/module_finder.hpp"

namespace envship::project {

const ModuleFinder::Entries& ModuleFinder::entries_of(const std::string& folder) {
  const auto [known, is_new] = listed_.try_emplace(folder);
  Entries& entries = known->second;
  if (!is_new) return entries;
  std::error_code unlistable;
  for (const fs::directory_entry& entry : fs::directory_iterator(place_.on_disk(folder), unlistable)) {
    const std::string name(name_of(entry.path().native()));
    const std::string stem = name.substr(0, name.find('.'));
    if (name == stem && entry.is_directory(unlistable)) entries.folders.insert(name);
    // Native code wins over source, as it does in Python.
    if (name.ends_with(".so")) entries.modules[stem] = name;
    if (name == stem + ".py") entries.modules.emplace(stem, name);
  }
  return entries;
}

ModuleFinder::Module ModuleFinder::find(std::string_view name, const Strings& folders) {
  const std::string key(name);
  Module portions;
  for (const std::string& folder : folders) {
    const Entries& entries = entries_of(folder);
    const std::string package = entries.folders.contains(key) ? joined(folder, name) : "";
    if (!package.empty()) {
      const auto& inner = entries_of(package).modules;
      if (const auto init = inner.find("__init__"); init != inner.end())
        return {joined(package, init->second), {package}};
    }
    if (const auto module = entries.modules.find(key); module != entries.modules.end())
      return {joined(folder, module->second)};
    if (!package.empty()) portions.folders.push_back(package);
  }
  return portions;
}

Strings ModuleFinder::names_in(const Strings& folders) {
  Strings names;
  for (const std::string& folder : folders) {
    names.append_range(entries_of(folder).modules | std::views::keys);
    names.append_range(entries_of(folder).folders);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace envship::project
