#include "describe/dependency_table.hpp"

#include "environment/environment.hpp"
#include "net/url.hpp"

namespace envship::describe {
namespace {

std::string next_version(const Version& version, std::size_t position) {
  Strings parts;
  for (std::size_t i = 0; i <= position; ++i) parts.push_back(std::to_string(version[i] + (i == position ? 1 : 0)));
  return join(parts, ".");
}

std::string python_marker(std::string_view constraint) {
  Strings clauses;
  for (const std::string& clause : split(from_poetry_version(constraint), ",")) {
    const std::size_t digit = clause.find_first_of("0123456789");
    const auto* name = std::ranges::count(clause, '.') > 1 ? "python_full_version" : "python_version";
    clauses.push_back(std::format("{} {} '{}'", name, clause.substr(0, digit), clause.substr(digit)));
  }
  return join(clauses, " and ");
}

/// A lock may have any of the choices of "^1 || ^2", so this is the range from the oldest to the newest of them.
std::string spanning_all_choices(const std::string& constraint) {
  if (!constraint.contains('|')) return from_poetry_version(constraint);
  const auto lowest = [](const std::string& choice) { return Version(trim(choice, "^~>= ")); };
  const Version oldest = std::ranges::min(split(constraint, "|") | std::views::transform(lowest));
  Strings clauses{">=" + (oldest.empty() ? "0" : oldest.str())};
  for (const std::string& clause : split(from_poetry_version(constraint), ",")) {
    if (starts_with_any(clause, {"<", "!"})) clauses.push_back(clause);
    if (clause.starts_with("==") && !clause.ends_with('*')) clauses.push_back("<" + clause.substr(1));
    if (clause.starts_with("~=") || (clause.starts_with("==") && clause.ends_with('*')))
      return from_poetry_version(constraint);
  }
  return join(clauses, ",");
}

}  // namespace

std::string from_poetry_version(std::string_view constraint) {
  // PEP 440 has no "or", so the newest choice stands for them all.
  const Strings choices = split(constraint, "|");
  const auto lowest = [](const std::string& choice) { return Version(trim(choice, "^~>= ")); };
  std::string text = choices.empty() ? "" : std::ranges::max(choices, {}, lowest);
  for (const std::string sign : {"= ", "< ", "> ", "^ ", "~ "}) text = replace_all(text, sign, sign.substr(0, 1));
  Strings clauses;
  for (const std::string& clause : split(text, ", ")) {
    const std::string bound = clause.substr(1);
    const Version version(bound);
    const auto given = static_cast<std::size_t>(std::ranges::count(version.str(), '.'));
    if (clause.starts_with('^')) {
      std::size_t position = 0;
      while (position < given && version[position] == 0) ++position;
      clauses.push_back(std::format(">={},<{}", bound, next_version(version, position)));
    } else if (clause.starts_with('~') && !clause.starts_with("~=")) {
      clauses.push_back(std::format(">={},<{}", bound, next_version(version, std::min(given, 1UZ))));
    } else if (clause != "*") {
      clauses.push_back(std::isdigit(static_cast<unsigned char>(clause[0])) != 0 ? "==" + clause : clause);
    }
  }
  return join(clauses, ",");
}

Json alternatives_in(const Json& value) { return value.is_array() ? value : Json::array({value}); }

std::string requirement_from(const std::string& name, const Json& value) {
  const Json table = value.is_object() ? value : Json{{"version", value}};
  std::string line = name;
  if (table.contains("extras")) line += "[" + join(table["extras"], ",") + "]";
  if (const std::string git = table.value("git", ""); !git.empty()) {
    const std::string revision = table.value("rev", table.value("ref", table.value("tag", table.value("branch", ""))));
    line +=
        std::format(" @ {}{}{}{}", git.starts_with("git+") ? "" : "git+", git, revision.empty() ? "" : "@", revision);
    if (table.contains("subdirectory")) line += "#subdirectory=" + table.value("subdirectory", "");
  } else if (const std::string path = table.value("path", ""); !path.empty()) {
    line = path.starts_with('/') ? path : "./" + path;
    if (table.contains("extras")) line += "[" + join(table["extras"], ",") + "]";
  } else if (const std::string url = table.value("url", table.value("file", "")); !url.empty()) {
    line += " @ " + url;
  } else {
    line += spanning_all_choices(table.value("version", "*"));
  }
  Strings markers;
  if (table.contains("markers")) markers.push_back("(" + table.value("markers", "") + ")");
  if (table.contains("python")) markers.push_back(python_marker(table.value("python", "")));
  if (table.contains("platform")) markers.push_back(std::format("sys_platform == '{}'", table.value("platform", "")));
  for (const auto* key :
       {"sys_platform", "os_name", "platform_system", "platform_machine", "platform_release", "python_version",
        "python_full_version", "implementation_name", "platform_python_implementation"}) {
    if (table.contains(key)) markers.push_back(std::format("{} {}", key, table.value(key, "")));
  }
  std::erase(markers, "");
  if (!markers.empty()) line += " ; " + join(markers, " and ");
  for (const Json& hash : table.value("hashes", Json::array())) line += " --hash=" + hash.get<std::string>();
  return line;
}

void note_homes(Requirements& requirements, const Json& table) {
  for (const auto& [name, value] : table.items()) {
    for (const Json& choice : alternatives_in(value)) {
      const std::string home = choice.is_object() ? choice.value("source", choice.value("index", "")) : "";
      if (!home.empty()) requirements.indexes.homes[normal_name(name)] = home;
    }
  }
}

Index index_from(const Json& source, Requirements& requirements) {
  const Index index{.name = source.value("name", ""),
                    .url = expand_variables(source.value("url", ""), requirements.variables)};
  if (!source.value("verify_ssl", true) && !index.url.empty())
    requirements.index_options.emplace_back("trusted-host", net::Url(index.url).authority);
  return index;
}

void add_table(Requirements& requirements, const Json& table, const fs::path& file,
               const std::set<std::string>& optional) {
  note_homes(requirements, table);
  for (const auto& [name, value] : table.items()) {
    if (name == "python") continue;
    for (const Json& choice : alternatives_in(value)) {
      if (choice.is_object() && choice.value("optional", false) && !optional.contains(normal_name(name))) continue;
      requirements.add(requirement_from(name, choice), std::format("{}: {}", file, name), file.parent_path());
    }
  }
}

const Json& named_part(const Json& parts, const std::string& name, std::string_view what, const fs::path& file) {
  Strings names;
  for (const auto& [key, value] : parts.items()) {
    if (normal_name(key) == normal_name(name)) return value;
    names.push_back(key);
  }
  throw Error("{} has no {} `{}`", file, what, name).hint("it has: {}", names.empty() ? "none" : join(names, ", "));
}

}  // namespace envship::describe
