#include "project/rules.hpp"

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "bundle/entry.hpp"
#include "cache/cache.hpp"
#include "environment/pieces.hpp"
#include "environment/user_code.hpp"

namespace envship::project {

std::string_view explain(Reason reason) {
  switch (reason) {
    case Reason::tracked: return "git tracks it";
    case Reason::new_source: return "it is new Python source";
    case Reason::imported: return "the job imports it";
    case Reason::in_imported_package: return "the job imports its package";
    case Reason::module_nearby: return "it can be imported from here";
    case Reason::included: return "--include names it";
    case Reason::untracked: return "git does not track it";
    case Reason::ignored: return "git ignores it";
    case Reason::not_imported: return "there is no git repository, and the job does not import it";
    case Reason::outside_root: return "it is outside the project's root";
    case Reason::link_to_other: return "it is a link to something that would not travel itself";
    case Reason::hidden: return "it is hidden";
    case Reason::environment: return "it is part of an installed environment or a cache";
    case Reason::private_key: return "it holds a private key";
    case Reason::notebook: return "it is a notebook";
    case Reason::large: return "it has more than 10 MB, and is in no package";
    case Reason::excluded: return "--exclude names it";
  }
  std::unreachable();
}

std::optional<Reason> PathRules::against_folder(std::string_view folder, std::string_view base) {
  if (folder.size() <= base.size()) return std::nullopt;
  if (const auto above = against_folder(bundle::parent_of(folder), base)) return above;
  if (name_of(folder).starts_with('.')) return Reason::hidden;
  const auto [known, is_new] = is_environment_.try_emplace(std::string(folder));
  if (is_new) known->second = holds_installed_files(place_.on_disk(folder));
  return known->second ? std::optional(Reason::environment) : std::nullopt;
}

std::optional<Reason> PathRules::against(std::string_view path, std::string_view base) {
  if (const auto reason = against_folder(bundle::parent_of(path), base)) return reason;
  if (name_of(path).starts_with('.')) return Reason::hidden;
  // A notebook holds its cells' output, which is often data.
  return path.ends_with(".ipynb") ? std::optional(Reason::notebook) : std::nullopt;
}

bool PathRules::is_too_large(const Found& file) const {
  if (file.size <= largest_data_file) return false;
  for (auto folder = bundle::parent_of(file.path); !folder.empty(); folder = bundle::parent_of(folder)) {
    if (std::ranges::contains(place_.roots, folder)) break;
    if (fs::exists(place_.on_disk(folder) / "__init__.py")) return false;
  }
  return true;
}

Strings private_keys_among(const Place& place, std::span<const Found> sorted) {
  const auto keys_in = [&](std::span<const Found> piece) -> Strings {
    // By position, since JSON cannot hold every name that a file can have.
    const Json positions = cache::memo(key_of("private keys", fingerprint(piece)), [&] {
      Json found = Json::array();
      for (const auto& [i, file] : std::views::enumerate(piece)) {
        if (holds_private_key(place.on_disk(file.path), file.size)) found.push_back(i);
      }
      return found;
    });
    return positions | std::views::transform([&](std::size_t i) { return piece[i].path; }) | std::ranges::to<Strings>();
  };
  return parallel_map(pieces_of(sorted), keys_in) | std::views::join | std::ranges::to<Strings>();
}

}  // namespace envship::project
