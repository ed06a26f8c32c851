#include "resolve/python_choice.hpp"

#include "base/file.hpp"
#include "document/documents.hpp"

namespace envship::resolve {
namespace {

/// A series stands for its late releases, which is what conda-forge installs.
bool allows(const std::string& requires_python, const Version& python) {
  const bool exact = python.str() != python.series().str();
  return python.satisfies(requires_python) || (!exact && Version(python.str() + ".99").satisfies(requires_python));
}

/// From the project's nearest .python-version, in pyenv's or uv's spelling. The one in the home folder is no project's.
Version pinned_version(const fs::path& start) {
  for (const fs::path& folder : enclosing_folders(start)) {
    if (!fs::is_regular_file(folder / ".python-version") || (folder != start && folder == expand_home("~"))) continue;
    for (const std::string& line : split(read_text(folder / ".python-version"), "\n")) {
      if (!line.starts_with('#')) return Version(trim(lower(line), "cpython-@")).series();
    }
  }
  return {};
}

}  // namespace

std::optional<std::string> requested_version(const Request& request) {
  if (request.python.empty() || request.python.contains('/')) return std::nullopt;
  const std::string text = replace_all(lower(request.python), "python", "");
  if (Version(text).str() != text || Version(text)[0] != 3 || Version(text) < Version(3, 7)) {
    throw Error("there is no Python `{}` that envship can ship", request.python)
        .hint("give a version from 3.7 on, such as --python 3.12, or the path of an interpreter");
  }
  return text;
}

std::string choose_python(const Request& request, const std::string& requires_python, const fs::path& folder) {
  if (const auto version = requested_version(request)) {
    if (allows(requires_python, Version(*version))) return *version;
    throw Error("Python {} is not what the project requires ({})", *version, requires_python)
        .hint("leave out --python; or, if a lock chose that version, run `envship lock --python {}`", *version);
  }
  if (const Version pinned = pinned_version(folder); pinned >= Version(3, 7) && allows(requires_python, pinned))
    return pinned.str();
  const SparkNeeds& spark = request.spark;
  std::vector<Version> candidates;
  for (int minor = 7; minor <= 20; ++minor) {
    if (allows(requires_python, {3, minor})) candidates.emplace_back(3, minor);
  }
  if (const Version exact(replace_all(requires_python, "==", "")); candidates.empty() && exact >= Version(3, 7))
    return exact.str();
  if (candidates.empty())
    throw Error("no Python from 3.7 on satisfies `{}`", requires_python).hint("correct requires-python");
  return std::ranges::min(candidates, {},
                          [&](const Version& version) {
                            return std::pair(version < spark.oldest_python || version > spark.newest_python,
                                             std::abs(version[1] - spark.preferred_python[1]));
                          })
      .str();
}

}  // namespace envship::resolve
