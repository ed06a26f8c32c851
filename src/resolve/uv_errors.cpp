#include "resolve/uv_errors.hpp"
#include "environment/environment.hpp"

namespace envship::resolve {
namespace {

using describe::Requirements;

/// Puts the user's own file and line where uv names a place in the file that it was given.
std::string with_places(std::string said, const std::string& name, const std::vector<Requirements::Line>& lines) {
  if (!said.contains(name + "`")) return said;
  const std::string before = said.substr(0, said.rfind('`', said.find(name + "`")));
  const auto [rest_of_line, after] = cut(cut(said, name + "`").second, "\n");
  auto position = to_number(cut(rest_of_line, "at position ").second);
  for (const auto& line : position ? lines : std::vector<Requirements::Line>()) {
    if (*position <= line.text.size()) return std::format("{}{}\n{}", before, line.place, after);
    *position -= line.text.size() + 1;
  }
  return std::format("{}the requirements{}\n{}", before, rest_of_line, after);
}

/// The index of each package that uv's text is about, or else the places of the search.
std::string where_it_looked(const std::string& said, const Requirements& requirements, const Indexes& indexes) {
  for (const std::string& line : requirements.asked()) {
    const std::string name = name_in(line);
    const bool is_missing = contains_any(said, {name + " was not found", "no version of " + name, "only " + name});
    if (const describe::Index* home = is_missing ? indexes.project.home_of(name) : nullptr)
      return std::format("{} may come only from {} ({})", name, home->name, home->url);
  }
  return "searched: " + join(indexes.searched(), ", ");
}

}  // namespace

Error explain_uv(std::string_view action, const std::string& said, const describe::Requirements& requirements,
                 const Indexes& indexes, const Platform& target) {
  Strings telling = lines(said);
  std::erase_if(telling, [](const std::string& line) { return starts_with_any(line, {"warning: ", "Using CPython"}); });
  std::string cause = with_places(join(telling, "\n"), "wanted.in", requirements.wanted);
  cause = with_places(cause, "constraints.in", requirements.constraints);
  cause = trim(replace_all(cause, "error: ", ""));
  const std::string flat = join(split(cause), " ");
  if (contains_any(flat, {"401 Unauthorized", "403 Forbidden"})) {
    return Error("cannot {}: authentication with the package index failed\n{}", action, cause)
        .hint("give the credentials in the index's address, in pip.conf or in ~/.netrc");
  }
  // Another index may have a stranger's package of the same name, so only the user can decide to look there.
  if (flat.contains("on a subsequent index")) {
    return Error("cannot {}\n{}", action, trim(replace_all(cut(cause, " By default, uv").first, "\nhint: ", "")))
        .hint(
            "publish that version there; or, if you trust every index alike, set UV_INDEX_STRATEGY=unsafe-best-match");
  }
  if (contains_any(flat, {"not found in the", "there is no version of", "is available and"}))
    cause += "\n" + where_it_looked(flat, requirements, indexes);
  Error error("cannot {}\n{}", action, cause);
  if (flat.contains("valid UTF-8")) return std::move(error).hint("save that file as UTF-8");
  if (flat.contains("No space left"))
    return std::move(error).hint("free some space, or move ENVSHIP_CACHE_DIR and UV_CACHE_DIR");
  if (contains_any(flat, {"certificate", "UnknownIssuer"}))
    return std::move(error).hint("name your company's certificate with `cert` in pip.conf, or SSL_CERT_FILE");
  if (flat.contains("ash mismatch"))
    return std::move(error).hint("the file is not the one that was locked; check the index, or lock again");
  if (contains_any(flat, {"Failed to build", "not compatible with the target", "no usable wheels"})) {
    return std::move(error).hint(
        "it has no wheel for {}: choose a version that has one, supply a wheel, or try --with conda:NAME",
        target.str());
  }
  if (contains_any(flat, {"not found in the package registry", "not found in the provided"}))
    return std::move(error).hint(
        "check the package's name; if another index has it, name that in the requirements or the project's sources");
  if (flat.contains("No solution"))
    return std::move(error).hint("loosen one of the versions above, or choose another Python with --python");
  if (contains_any(flat, {"Failed to fetch", "Failed to download"}))
    return std::move(error).hint("check the network, the proxy and the index's address");
  return std::move(error).hint("correct the requirement that is named above");
}

}  // namespace envship::resolve
