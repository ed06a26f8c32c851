#include "project/selector.hpp"

#include <set>

#include "base/parallel.hpp"
#include "bundle/entry.hpp"
#include "environment/git.hpp"
#include "environment/user_code.hpp"

namespace envship::project {
namespace {

bool is_source(std::string_view path) { return path.ends_with(".py"); }

/// The mode is 0 for a file that is gone.
Found examine(int top, std::string path, int flags) {
  struct stat status{};
  if (fstatat(top, path.c_str(), &status, flags) != 0) {
    if (errno == EACCES)
      throw Error("cannot read the project's file {}", path)
          .hint("correct the permissions of its folder, or leave it behind with --exclude");
    return {std::move(path)};
  }
  return {std::move(path), status.st_mode, static_cast<std::uint64_t>(status.st_size), stamp_of(status)};
}

void sort_and_keep_first(std::vector<Chosen>& files) {
  if (!std::ranges::is_sorted(files, {}, &Chosen::path)) std::ranges::stable_sort(files, {}, &Chosen::path);
  const auto repeated = std::ranges::unique(files, {}, &Chosen::path);
  files.erase(repeated.begin(), repeated.end());
}

}  // namespace

std::span<const Chosen> files_under(std::span<const Chosen> sorted, const std::string& folder) {
  if (folder.empty()) return sorted;
  // '0' is the character after '/'.
  return {std::ranges::lower_bound(sorted, folder + "/", {}, &Chosen::path),
          std::ranges::lower_bound(sorted, folder + "0", {}, &Chosen::path)};
}

Selector::Selector(const Place& place, const config::Code& code)
    : place_(place),
      top_(place.top, O_PATH | O_DIRECTORY),
      inclusions_(inclusions(place, code)),
      exclusions_(place, code),
      rules_(place) {
  for (const auto& root : place.roots) take_root(root);
}

std::vector<Selector::Offer> Selector::offers_from_git(const fs::path& repository, const std::string& folder) {
  const GitListing listing = ask_git(repository, place_.on_disk(folder));
  std::vector<Offer> offers;
  offers.reserve(listing.tracked.size());
  for (const auto& path : listing.tracked) offers.push_back({joined(folder, path), Reason::tracked});
  // Source that was written a minute ago should run. Any other new file may be a password or a dump.
  for (const auto& path : listing.untracked) {
    if (is_source(path)) offers.push_back({joined(folder, path), Reason::new_source});
    if (!is_source(path)) choice_.left_behind.emplace(joined(folder, trim(path, "/")), Reason::untracked);
  }
  return offers;
}

void Selector::take_root(const std::string& root) {
  const auto repository = repository_around(place_.on_disk(root));
  if (!repository) return;
  choice_.is_in_git = true;
  admit(offers_from_git(*repository, root), root, exclusions_, choice_.files);

  std::vector<Offer> behind_links;
  for (const Chosen& file : choice_.files) {
    if (S_ISLNK(file.mode)) follow_link(*repository, file.path, behind_links);
  }
  std::erase_if(choice_.files, [](const Chosen& file) { return S_ISLNK(file.mode); });
  admit(std::move(behind_links), root, exclusions_, choice_.files);
  // What is still a link is a file behind one, and is packed as a copy.
  for (Chosen& file : choice_.files) {
    if (S_ISLNK(file.mode)) static_cast<Found&>(file) = find(file.path).value_or(Found{file.path});
  }
  std::erase_if(choice_.files, [&](const Chosen& file) { return file.mode == 0 || leave_if_large(file); });
  sort_and_keep_first(choice_.files);
}

/// That git tracks a link says nothing about what it leads to, which may be ~/.aws or a volume of data.
void Selector::follow_link(const fs::path& repository, const std::string& link, std::vector<Offer>& offers) {
  std::error_code dangling;
  const fs::path target = fs::canonical(place_.on_disk(link), dangling);
  const std::string in_repository = target.lexically_relative(repository);
  const bool may_travel = !dangling && is_inside(target, repository);
  const std::size_t before = offers.size();
  for (const std::string& path : may_travel ? tracked_in(repository, in_repository) : Strings()) {
    if (may_be_copied(repository, path)) offers.push_back({link + path.substr(in_repository.size()), Reason::tracked});
  }
  if (offers.size() == before) choice_.left_behind.emplace(link, Reason::link_to_other);
}

/// A link must not carry off what would stay behind under its own name.
bool Selector::may_be_copied(const fs::path& repository, const std::string& path) const {
  const auto inner = place_.inner(repository / path);
  const bool is_kept = ("/" + path).contains("/.") || path.ends_with(".ipynb") || is_key_store(path) ||
                       (inner && exclusions_.cover(*inner));
  return !is_kept && !fs::is_symlink(repository / path);
}

/// A project may have hundreds of links, so the whole repository is listed for the first, and no more.
Strings Selector::tracked_in(const fs::path& repository, const std::string& path) {
  auto [all, is_new] = whole_repositories_.try_emplace(repository);
  if (is_new) all->second = tracked_files(repository);
  const auto first = std::ranges::lower_bound(all->second, path);
  const auto last = std::ranges::lower_bound(all->second, path + "0");
  return std::ranges::subrange(first, last) |
         std::views::filter([&](const auto& file) { return is_under(file, path); }) | std::ranges::to<Strings>();
}

bool Selector::leave_if_large(const Found& file) {
  if (!rules_.is_too_large(file)) return false;
  choice_.left_behind[file.path] = Reason::large;
  return true;
}

/// Applies the rules that paths alone decide, and examines the files that pass.
void Selector::admit(std::vector<Offer> offers, std::string_view base, const Exclusions& exclusions,
                     std::vector<Chosen>& into) {
  std::erase_if(offers, [&](const Offer& offer) {
    auto reason = exclusions.cover(offer.path) ? Reason::excluded : rules_.against(offer.path, base);
    if (reason == Reason::notebook && offer.reason == Reason::included) reason.reset();
    if (reason) choice_.left_behind[offer.path] = *reason;
    return reason.has_value();
  });
  const std::size_t first = into.size();
  into.resize(first + offers.size());
  constexpr std::size_t batch = 256;
  parallel_for((offers.size() + batch - 1) / batch, [&](std::size_t number) {
    for (std::size_t i = number * batch; i < std::min(offers.size(), (number + 1) * batch); ++i) {
      const bool git_has_it = offers[i].reason == Reason::tracked || offers[i].reason == Reason::new_source;
      into[first + i] = {examine(top_.get(), std::move(offers[i].path), git_has_it ? AT_SYMLINK_NOFOLLOW : 0),
                         offers[i].reason};
    }
  });
  // git also lists files that have been deleted, and submodules that have not been fetched.
  std::erase_if(into, [](const Chosen& file) { return !S_ISREG(file.mode) && !S_ISLNK(file.mode); });
}

std::vector<Selector::Offer> Selector::offers_under(const std::string& folder, Reason reason) const {
  std::vector<File> files;
  Strings visited;
  add_user_code(files, place_.on_disk(folder), ".", visited);
  std::vector<Offer> offers;
  for (const File& file : files) offers.push_back({joined(folder, std::string_view(file.path).substr(2)), reason});
  return offers;
}

std::optional<Found> Selector::find(const std::string& path) const {
  const auto known = std::ranges::lower_bound(choice_.files, path, {}, &Chosen::path);
  if (known != choice_.files.end() && known->path == path && !S_ISLNK(known->mode)) return *known;
  Found found = examine(top_.get(), path, 0);
  return S_ISREG(found.mode) ? std::optional(std::move(found)) : std::nullopt;
}

bool Selector::take_module(const Found& module) {
  const auto names_it = [&](const Inclusion& one) {
    return is_under(module.path, one.path) && !exclusions_.within(one).cover(module.path);
  };
  if (exclusions_.cover(module.path) && std::ranges::none_of(inclusions_, names_it)) return false;
  if (!std::ranges::binary_search(choice_.files, module.path, {}, &Chosen::path))
    added_.push_back({module, Reason::imported});
  return true;
}

/// A package that no root's listing has: it is outside git, ignored, behind a link, or beside the root.
std::vector<Selector::Offer> Selector::offers_for_unlisted_package(const std::string& folder) {
  const auto repository = repository_around(fs::canonical(place_.on_disk(folder)));
  // With no git to ask, there is no better guide to a package's data than that it lies inside.
  if (!repository) return offers_under(folder, Reason::in_imported_package);
  std::vector<Offer> offers = offers_from_git(*repository, folder);
  for (Offer& offer : offers) offer.reason = Reason::in_imported_package;
  // Generated and vendored packages are ignored whole. So are folders of secrets, so only the code is taken.
  if (offers.empty() && fs::exists(place_.on_disk(folder) / "__init__.py")) {
    offers = offers_under(folder, Reason::in_imported_package);
    std::erase_if(offers, [](const Offer& offer) { return !ends_with_any(offer.path, {".py", ".so"}); });
  }
  return offers;
}

std::vector<Found> Selector::take_package(const std::string& folder) {
  std::span<const Chosen> files = files_under(choice_.files, folder);
  std::vector<Chosen> unlisted;
  if (files.empty()) {
    admit(offers_for_unlisted_package(folder), folder, exclusions_, unlisted);
    added_.append_range(unlisted);
    files = unlisted;
  }
  std::vector<Found> modules;
  for (const Chosen& file : files) {
    if (is_source(file.path)) modules.push_back(file);
  }
  return modules;
}

void Selector::take_modules_in(const std::string& folder) {
  if (choice_.is_in_git) return;
  std::vector<Offer> offers;
  for (const fs::path& entry : list_folder(place_.on_disk(folder))) {
    const std::string path = joined(folder, entry.filename().native());
    if (is_source(path)) offers.push_back({path, Reason::module_nearby});
    if (stamp_of(entry / "__init__.py") != 0) offers.append_range(offers_under(path, Reason::module_nearby));
  }
  admit(std::move(offers), folder, exclusions_, added_);
}

void Selector::take_inclusion(const Inclusion& inclusion, std::vector<Chosen>& into) {
  const Exclusions exclusions = exclusions_.within(inclusion);
  if (const auto file = find(inclusion.path)) {
    if (!exclusions.cover(inclusion.path)) into.push_back({*file, Reason::included});
  } else if (is_folder(place_.on_disk(inclusion.path))) {
    admit(offers_under(inclusion.path, Reason::included), inclusion.path, exclusions, into);
  }
}

void Selector::leave_private_keys() {
  const std::vector<Found> files(std::from_range, choice_.files);
  std::set<std::string> keys(std::from_range, private_keys_among(place_, files));
  for (const Inclusion& inclusion : inclusions_) {
    if (inclusion.is_spelled_out) keys.erase(inclusion.path);
  }
  for (const auto& key : keys) choice_.left_behind[key] = Reason::private_key;
  std::erase_if(choice_.files, [&](const Chosen& file) { return keys.contains(file.path); });
}

Choice Selector::finish() && {
  std::vector<Chosen> files;
  for (const Inclusion& inclusion : inclusions_) take_inclusion(inclusion, files);
  files.append_range(choice_.files | std::views::as_rvalue);
  std::erase_if(added_, [&](const Chosen& file) { return file.reason != Reason::imported && leave_if_large(file); });
  files.append_range(added_ | std::views::as_rvalue);
  sort_and_keep_first(files);
  choice_.files = std::move(files);
  leave_private_keys();
  std::erase_if(choice_.left_behind, [&](const auto& left) {
    return std::ranges::binary_search(choice_.files, left.first, {}, &Chosen::path) ||
           !files_under(choice_.files, left.first).empty();
  });
  return std::move(choice_);
}

}  // namespace envship::project
