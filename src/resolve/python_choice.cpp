#include "resolve/python_choice.hpp"

#include "base/file.hpp"
#include "base/report.hpp"
#include "document/documents.hpp"
#include "resolve/python_for_pins.hpp"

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

/// The best first: those that Spark supports, by their distance from its favourite.
Pythons allowed_by(const std::string& requires_python, const SparkNeeds& spark) {
  Pythons candidates;
  for (int minor = 7; minor <= 20; ++minor) {
    if (allows(requires_python, {3, minor})) candidates.emplace_back(3, minor);
  }
  std::ranges::stable_sort(candidates, {}, [&](const Version& version) {
    return std::pair(version < spark.oldest_python || version > spark.newest_python,
                     std::abs(version[1] - spark.preferred_python[1]));
  });
  return candidates;
}

}  // namespace

bool allows_some_python(const std::string& requires_python) { return !allowed_by(requires_python, {}).empty(); }

std::optional<std::string> requested_version(const Request& request) {
  if (request.python.empty() || request.python.contains('/')) return std::nullopt;
  const std::string text = replace_all(lower(request.python), "python", "");
  if (Version(text).str() != text || Version(text)[0] != 3 || Version(text) < Version(3, 7)) {
    throw Error("there is no Python `{}` that envship can ship", request.python)
        .hint("give a version from 3.7 on, such as --python 3.12, or the path of an interpreter");
  }
  return text;
}

std::string choose_python(const Order& order) {
  const describe::Requirements& requirements = order.description.requirements;
  const std::string& required = requirements.requires_python;
  if (const auto version = requested_version(order.request)) {
    if (allows(required, Version(*version))) return *version;
    if (!requirements.python_is_only_usual) {
      throw Error("Python {} is not what the project requires ({})", *version, required)
          .hint("leave out --python; or, if a lock chose that version, run `envship lock --python {}`", *version);
    }
    report::warn(
        std::format("using Python {}, although {} names {}", *version, order.source.str(), trim(required, "=.*")));
    return *version;
  }
  if (const Version pinned = pinned_version(requirements.folder); pinned >= Version(3, 7) && allows(required, pinned))
    return pinned.str();
  Pythons candidates = allowed_by(required, order.request.spark);
  if (const Version exact(replace_all(required, "==", "")); candidates.empty() && exact >= Version(3, 7))
    return exact.str();
  if (candidates.empty()) {
    throw Error("{} asks for Python {}, and envship ships 3.7 or later", order.source.str(), required)
        .hint("{}", requirements.python_is_only_usual ? "choose one with --python" : "correct requires-python");
  }
  const Version favourite = candidates.front();
  const SparkNeeds& spark = order.request.spark;
  std::erase_if(candidates, [&](const Version& one) { return one < spark.oldest_python || one > spark.newest_python; });
  return (candidates.size() < 2 ? favourite : with_wheels_for_pins(candidates, order)).str();
}

}  // namespace envship::resolve
