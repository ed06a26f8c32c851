#include "runs/traceback.hpp"

#include <span>

#include "bundle/manifest.hpp"
#include "runs/chatter.hpp"

namespace envship::runs {
namespace {

constexpr std::string_view heading = "Traceback (most recent call last):";
constexpr std::string_view frame_start = "  File \"";
constexpr std::size_t most_lines_of_message = 20;

/// What follows the folder that has this start and one more name after it.
std::optional<std::string> below(std::string_view path, std::string_view start) {
  const std::size_t at = path.rfind(start);
  const std::size_t slash = at == std::string_view::npos ? at : path.find('/', at + start.size());
  return slash == std::string_view::npos ? std::nullopt : std::optional<std::string>(path.substr(slash + 1));
}

/// The path in the project of a file on a node, in an image, or in a release's copy.
std::optional<std::string> path_in_project(const std::string& path) {
  for (const std::string& folder : {std::string(bundle::job_mount) + "/", std::string("/app/project/")}) {
    if (path.starts_with(folder)) return path.substr(folder.size());
  }
  if (auto inner = below(path, "/envship/work/")) return inner;
  // A node keeps each tree as envship-<user's number>/<id>.
  for (const std::string& name : split(path, "/")) {
    if (!name.starts_with("envship-") || !to_number(cut(name, "-").second)) continue;
    auto inner = below(path, "/" + name + "/");
    if (inner && !starts_with_any(*inner, {"lib/python", ".envship"})) return inner;
  }
  return std::nullopt;
}

bool is_plumbing(const std::string& path) {
  return contains_any(path, {"/pyspark.zip/", "-src.zip/py4j/", "<frozen runpy>", "/_envship_project.py"}) ||
         fs::path(path).filename().native().starts_with("envship-") || path.ends_with("/runpy.py");
}

/// Where the chain of tracebacks starts that ends with the one at `last`.
std::size_t start_of_chain(const Strings& all, std::size_t last) {
  const bool has_cause = last >= 3 && starts_with_any(all[last - 2], {"The above exception was the direct cause",
                                                                      "During handling of the above exception"});
  for (std::size_t line = last; has_cause && line-- > 0;) {
    if (all[line].ends_with(heading)) return start_of_chain(all, line);
  }
  return last;
}

std::size_t end_of_traceback(const Strings& all, std::size_t start) {
  std::size_t end = start + 1;
  while (end < all.size() && all[end].starts_with(' ')) ++end;
  const std::size_t limit = std::min(all.size(), end + most_lines_of_message);
  while (end < limit && !all[end].empty() && !all[end].starts_with('\t') && log_level_of(all[end]).empty()) ++end;
  return end;
}

std::string rewritten(std::span<const std::string> traceback, const fs::path& checkout) {
  std::string text;
  bool is_left_out = false;
  for (std::string line : traceback) {
    if (line.ends_with(heading)) line = heading;
    if (line.starts_with(frame_start)) {
      const auto [path, rest] = cut(line.substr(frame_start.size()), "\"");
      const bool is_own = !checkout.empty() && is_inside(path, checkout) && !path.contains("/envship-");
      const auto inner = is_own ? std::nullopt : path_in_project(path);
      if (inner) line = std::format("{}{}\"{}", frame_start, checkout / *inner, rest);
      is_left_out = is_plumbing(path);
    } else if (!line.starts_with("    ")) {
      is_left_out = false;
    }
    if (!is_left_out) text += line + "\n";
  }
  return text;
}

}  // namespace

std::string last_traceback(std::string_view output, const fs::path& checkout) {
  const Strings all = lines(output);
  const auto found = std::ranges::find_last_if(all, [](const std::string& line) { return line.ends_with(heading); });
  if (found.empty()) return "";
  const std::size_t last = all.size() - found.size();
  const std::size_t first = start_of_chain(all, last);
  return rewritten(std::span(all).subspan(first, end_of_traceback(all, last) - first), checkout);
}

}  // namespace envship::runs
