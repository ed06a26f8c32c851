#include "project/scan.hpp"

#include <unordered_map>
#include <unordered_set>

#include "environment/from_cluster.hpp"
#include "project/facts.hpp"
#include "project/module_finder.hpp"

namespace envship::project {
namespace {

/// How sure it is that a module runs.
enum class Reach : std::uint8_t {
  certain,
  possible,  ///< Behind a guard, or one of those among which the job chooses by name.
  unseen,    ///< Only in a package that is imported, which may load the rest of itself in ways that no reading shows.
};

/// A module that may never run must not stop a job, nor one that nothing reaches raise warnings or change its path.
Reach least_reach_for(Fact::Kind kind) {
  using enum Fact::Kind;
  if (kind == syntax_error || kind == python_2) return Reach::certain;
  return kind == path || kind == first_root || kind == last_root ? Reach::possible : Reach::unseen;
}

/// The project's files that importing a name runs, and the package that it ends in.
struct Chain {
  Strings files;
  Strings top_level;
  Strings folders;
};

class Scanner {
 public:
  Scanner(const Place& place, Facts& facts, Selector& selector, Strings first_roots, Strings last_roots)
      : place_(place),
        facts_(facts),
        selector_(selector),
        finder_(place),
        first_roots_(first_roots),
        roots_(first_roots) {
    roots_.append_range(last_roots);
    scan_.first_roots = std::move(first_roots);
    scan_.last_roots = std::move(last_roots);
  }

  Scan run(const std::vector<Import>& seeds) && {
    if (!place_.script.empty()) reach(place_.script, Reach::certain, {.file = place_.script});
    for (const Import& seed : seeds) follow(seed, "__main__", seed.optional ? Reach::unseen : Reach::certain, roots_);
    // In rounds, so that all the modules that one round has found are read by one interpreter.
    while (!waiting_.empty()) {
      const std::vector<Found> round = std::exchange(waiting_, {});
      facts_.refresh(round);
      for (const Found& module : round) read(module.path);
    }
    return std::move(scan_);
  }

 private:
  void wait_for(const Found& module, Reach how) {
    const auto [known, is_new] = reached_.try_emplace(module.path, how);
    if (!is_new && known->second <= how) return;
    known->second = how;
    const bool is_readable =
        (module.path.ends_with(".py") || module.path == place_.script) && !module.path.contains('\n');
    if (is_readable) waiting_.push_back(module);
  }

  void reach(const std::string& path, Reach how, const Mention& from) {
    if (const auto known = reached_.find(path); known != reached_.end() && known->second <= how) return;
    const auto module = selector_.find(path);
    if (!module) return;
    if (selector_.take_module(*module)) return wait_for(*module, how);
    if (how == Reach::certain) scan_.excluded_imports.push_back({path, from.file, from.line});
  }

  void reach_package(const std::string& folder, Reach how) {
    const auto [known, is_new] = packages_.try_emplace(folder, how);
    if (!is_new && known->second <= how) return;
    known->second = how;
    for (const Found& module : selector_.take_package(folder)) wait_for(module, how);
  }

  Chain chain_from(Strings folders, std::string_view dotted) {
    Chain chain{.folders = std::move(folders)};
    for (const auto part : dotted | std::views::split('.')) {
      ModuleFinder::Module module = finder_.find(std::string_view(part), chain.folders);
      if (chain.top_level.empty()) chain.top_level = module.folders.empty() ? Strings{module.file} : module.folders;
      if (!module.file.empty()) chain.files.push_back(std::move(module.file));
      chain.folders = std::move(module.folders);
    }
    return chain;
  }

  const Chain& chain_of(const Mention& import, const Strings& roots) {
    const std::size_t dots = std::min(import.text.find_first_not_of('.'), import.text.size());
    std::string_view folder = import.file;
    for (std::size_t i = 0; i < dots; ++i) folder = bundle::parent_of(folder);
    const auto [known, is_new] = chains_.try_emplace(dots == 0 ? import.text : joined(folder, import.text));
    if (is_new)
      known->second =
          chain_from(dots == 0 ? roots : Strings{std::string(folder)}, std::string_view(import.text).substr(dots));
    return known->second;
  }

  void note_top_level(const Mention& import, const Chain& chain) {
    if (import.text.starts_with('.')) return;
    for (const std::string& path : chain.top_level) {
      if (scan_.top_level.insert(path).second && is_folder(place_.on_disk(path))) reach_package(path, Reach::unseen);
    }
  }

  /// `names` are taken from the module, and may be modules themselves.
  void follow(const Mention& import, std::string_view names, Reach how, const Strings& roots) {
    if (comes_from_cluster(std::string_view(import.text).substr(0, import.text.find('.')))) return;
    const Chain& chain = chain_of(import, roots);
    // A folder with no module in it is no package, though it may share its name with one that is installed.
    bool is_ours = !chain.files.empty() || import.text.starts_with('.');
    for (const std::string& file : chain.files) reach(file, how, import);
    if (!chain.folders.empty()) {
      for (const auto name : names | std::views::split(',')) {
        const ModuleFinder::Module module = finder_.find(std::string_view(name), chain.folders);
        if (!module.file.empty()) reach(module.file, how, import);
        is_ours = is_ours || !module.file.empty();
      }
    }
    if (is_ours) return note_top_level(import, chain);
    if (noted_.insert((how == Reach::certain ? "!" : "?") + import.text).second)
      scan_.imports.push_back({import, how != Reach::certain});
  }

  void follow_by_name(const Mention& package, Reach how) {
    if (package.text.empty()) return;
    const Chain& chain = chain_of(package, roots_);
    for (const std::string& file : chain.files) reach(file, how, package);
    for (const std::string& folder : chain.folders) {
      // Dots alone may name the script's own folder, which is no package, and may hold anything.
      const bool is_named = !trim(package.text, ".").empty();
      if (is_named || !finder_.find("__init__", {folder}).file.empty()) reach_package(folder, how);
    }
    if (!chain.folders.empty()) note_top_level(package, chain);
  }

  /// The path's beginning is computed, and is nearly always the module's folder, one above it, or the working folder.
  [[nodiscard]] Strings folders_named_by(const Mention& edit) const {
    Strings bases{std::string(bundle::parent_of(edit.file))};
    while (!bases.back().empty() && !std::ranges::contains(place_.roots, bases.back()))
      bases.emplace_back(bundle::parent_of(bases.back()));
    if (edit.text.empty()) return bases;
    if (place_.working_folder) bases.push_back(*place_.working_folder);
    for (const std::string& base : bases) {
      const auto root = place_.inner(place_.on_disk(base) / edit.text);
      if (root && is_folder(place_.on_disk(*root))) return {*root};
    }
    return {};
  }

  /// An edit of sys.path reaches only the process that makes it, so tasks need the same folders from the start. One
  /// that may not happen, or whose folder is a guess, goes last, where it can hide no other module.
  void add_roots(const Mention& edit, bool goes_first) {
    for (const std::string& root : folders_named_by(edit)) {
      if (std::ranges::contains(scan_.first_roots, root)) continue;
      if (goes_first && !edit.text.empty()) {
        std::erase(scan_.last_roots, root);
        scan_.first_roots.insert(scan_.first_roots.begin(), root);
      } else if (!std::ranges::contains(scan_.last_roots, root)) {
        scan_.last_roots.push_back(root);
      }
    }
  }

  void take(const Fact& fact, const Mention& mention, Reach how) {
    const Reach onwards = fact.optional ? std::max(how, Reach::possible) : how;
    using enum Fact::Kind;
    switch (fact.kind) {
      case import: return follow(mention, fact.names, onwards, roots_);
      // The standard library comes before the last roots, so a secrets.py in one of those is never imported.
      case standard_import: return follow(mention, fact.names, onwards, first_roots_);
      case import_by_name: return follow_by_name(mention, onwards);
      case first_root: return add_roots(mention, onwards == Reach::certain);
      case last_root: return add_roots(mention, false);
      case path: return scan_.paths.push_back({mention, fact.optional});
      case syntax_error: return scan_.syntax_errors.push_back(mention);
      case python_2: return scan_.python_2.push_back(mention);
      case uses_arrow: scan_.uses_arrow = true; return;
      case edits_path: scan_.edits_path = true; return;
    }
  }

  void read(const std::string& file) {
    const Reach how = reached_.at(file);
    for (const Fact& fact : facts_.of(file)) {
      if (how <= least_reach_for(fact.kind)) take(fact, {std::string(fact.text), file, fact.line}, how);
    }
  }

  const Place& place_;
  Facts& facts_;
  Selector& selector_;
  ModuleFinder finder_;
  Strings first_roots_;
  Strings roots_;
  std::vector<Found> waiting_;
  std::unordered_map<std::string, Reach> reached_;
  std::unordered_map<std::string, Reach> packages_;
  std::unordered_map<std::string, Chain> chains_;
  std::unordered_set<std::string> noted_;
  Scan scan_;
};

}  // namespace

Scan scan_imports(const Place& place, const std::vector<Import>& seeds, const Interpreter& python, Selector& selector) {
  Facts facts(place.top, python);
  Scan scan{.first_roots = place.first_roots, .last_roots = place.last_roots};
  // A new root may hold a module that was taken for an installed one, so the scan starts again. Roots are only ever
  // added or moved to the front, so this ends.
  for (std::pair<Strings, Strings> tried; tried != std::pair(scan.first_roots, scan.last_roots);) {
    tried = {scan.first_roots, scan.last_roots};
    scan = Scanner(place, facts, selector, tried.first, tried.second).run(seeds);
  }
  facts.save();
  return scan;
}

}  // namespace envship::project
