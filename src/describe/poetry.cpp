#include "describe/poetry.hpp"

#include "describe/dependency_table.hpp"
#include "document/documents.hpp"
#include "environment/environment.hpp"
#include "net/url.hpp"

namespace envship::describe {
namespace {

/// In the order of the search.
enum class Priority : std::uint8_t { preferred, primary, secondary, supplemental, on_request };

Priority priority_of(const Json& source) {
  const std::string name = lower(source.value("priority", ""));
  if (name == "default" || source.value("default", false)) return Priority::preferred;
  if (name == "secondary" || source.value("secondary", false)) return Priority::secondary;
  if (name == "supplemental") return Priority::supplemental;
  return name == "explicit" ? Priority::on_request : Priority::primary;
}

Index poetry_index(const Json& source, const Environ& variables) {
  Index index{.name = source.value("name", ""),
              .url = source.value("url", ""),
              .is_explicit = priority_of(source) == Priority::on_request};
  std::string login = "POETRY_HTTP_BASIC_" + replace_all(normal_name(index.name), "-", "_");
  std::ranges::transform(login, login.begin(), [](unsigned char letter) { return std::toupper(letter); });
  if (const auto password = variables.get(login + "_PASSWORD")) {
    const std::string user = variables.get(login + "_USERNAME").value_or("");
    index.url = replace_all(index.url, "://", std::format("://{}:{}@", net::escape(user), net::escape(*password)));
  }
  return index;
}

}  // namespace

void add_poetry_sources(Requirements& requirements, const Json& poetry) {
  note_homes(requirements, at_path(poetry, "/dependencies"));
  Json::array_t sources = poetry.value("source", Json::array());
  if (sources.empty()) return;
  // A primary source of the project's own takes the place of the public index.
  const auto replaces_public = [](const Json& source) {
    return priority_of(source) <= Priority::primary || lower(source.value("name", "")) == "pypi";
  };
  if (std::ranges::none_of(sources, replaces_public)) sources.push_back({{"name", "PyPI"}});
  std::ranges::stable_sort(sources, {}, priority_of);
  for (const Json& source : sources) requirements.indexes.list.push_back(poetry_index(source, requirements.variables));
  // Poetry pools its primary sources, and turns to a supplemental one only while nothing matches.
  const bool has_supplement = std::ranges::contains(sources, Priority::supplemental, priority_of);
  requirements.indexes.search =
      has_supplement ? ProjectIndexes::Search::first_match : ProjectIndexes::Search::best_match;
}

void add_poetry_dependencies(Requirements& requirements, const Json& poetry, const fs::path& file,
                             const Choices& choices) {
  std::set<std::string> optional;
  for (const auto& extra : choices.extras) {
    for (const Json& name : named_part(at_path(poetry, "/extras"), extra, "extra", file))
      optional.insert(name_in(name.get<std::string>()));
  }
  add_table(requirements, at_path(poetry, "/dependencies"), file, optional);
  const std::string python = poetry.value(Json::json_pointer("/dependencies/python"), "*");
  requirements.requires_python = from_poetry_version(python);
}

void add_poetrys_details(Requirements& requirements, const Json& poetry, const fs::path& file) {
  for (const std::string& line : requirements.asked()) {
    for (const auto& [name, value] : at_path(poetry, "/dependencies").items()) {
      if (normal_name(name) != name_in(line)) continue;
      for (Json details : alternatives_in(value)) {
        if (!details.is_object()) details = {{"version", details}};
        if (line.contains(';')) details.emplace("markers", cut(line, ";").second);
        details.erase("optional");
        add_table(requirements, {{name, details}}, file);
      }
    }
  }
}

}  // namespace envship::describe
