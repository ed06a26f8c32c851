#include "environment/git.hpp"

#include "base/parallel.hpp"
#include "base/process.hpp"

namespace envship {
namespace {

constexpr std::string_view without_git = "submit from a copy that has no .git, and name its data files with --include";
const Strings tracked_flags{"--cached", "--recurse-submodules"};

/// A repository there is usually for a few settings. That it does not ignore a file says nothing about that file.
bool is_home(const fs::path& repository) { return repository == expand_home("~"); }

Strings ls_files(const fs::path& repository, const fs::path& folder, const Strings& flags) {
  if (!find_program("git")) {
    throw Error("{} is a git repository, and there is no git here to say which of its files are the project's",
                repository)
        .hint("install git; or {}", without_git);
  }
  // A scheduler often runs a checkout that another user owns, which git opens only when it is named. The one setting
  // by which that user could make ls-files run a program is turned off.
  Command command{.arguments = {"git", "--git-dir", repository / ".git", "--work-tree", repository, "-c",
                                "core.fsmonitor=false", "ls-files", "-z"},
                  .variables = {{"GIT_INDEX_FILE", std::nullopt}},
                  .folder = folder};
  command.arguments.append_range(flags);
  const auto [status, listed, said] = run(command);
  if (status != 0)
    throw Error("git cannot list the project's files in {}\n{}", folder, trim(said))
        .hint("mend the repository; or {}", without_git);
  Strings paths;
  for (const auto path : listed | std::views::split('\0')) {
    if (!path.empty()) paths.emplace_back(std::string_view(path));
  }
  return paths;
}

}  // namespace

std::optional<fs::path> repository_around(const fs::path& folder) {
  const fs::path top = enclosing_folders(folder).back();
  if (!fs::is_regular_file(top / ".git") && !fs::exists(top / ".git/objects")) return std::nullopt;
  if (is_home(top) && ls_files(top, folder, tracked_flags).empty()) return std::nullopt;
  return top;
}

GitListing ask_git(const fs::path& repository, const fs::path& folder) {
  GitListing listing;
  concurrent_for(2, 2, [&](std::size_t turn) {
    if (turn == 0 && !is_home(repository))
      listing.untracked = ls_files(repository, folder, {"--others", "--exclude-standard"});
    if (turn == 1) listing.tracked = ls_files(repository, folder, tracked_flags);
  });
  return listing;
}

Strings tracked_files(const fs::path& repository) {
  Strings paths = ls_files(repository, repository, tracked_flags);
  std::ranges::sort(paths);
  return paths;
}

Provenance provenance_of(const fs::path& repository, const std::vector<fs::path>& inputs) {
  const Outcome head = run({.arguments = {"git", "--git-dir", repository / ".git", "rev-parse", "--verify", "HEAD"}});
  if (head.status != 0) return {};
  // `status` runs the repository's own filters, so here git is left to refuse another user's. That one is not known to
  // be clean.
  const Outcome changes =
      run({.arguments = {"git", "-c", "core.fsmonitor=false", "status", "--porcelain", "--untracked-files=no"},
           .variables = {{"GIT_OPTIONAL_LOCKS", "0"}, {"GIT_INDEX_FILE", std::nullopt}, {"GIT_DIR", std::nullopt}},
           .folder = repository});
  const Strings tracked = tracked_files(repository);
  const auto is_tracked = [&](const fs::path& file) {
    return std::ranges::binary_search(tracked, file.lexically_relative(repository).native());
  };
  const auto is_new = [&](const fs::path& input) {
    return !is_tracked(input) && is_inside(input, repository) && fs::is_regular_file(input) &&
           !is_tracked(fs::canonical(input));
  };
  return {std::string(trim(head.out)),
          changes.status == 0 && changes.out.empty() && std::ranges::none_of(inputs, is_new)};
}

}  // namespace envship
