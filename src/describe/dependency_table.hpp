// Poetry, Pipenv and uv write a dependency as a name with a version or a table, in much the same words.
#pragma once

#include "base/json.hpp"
#include "describe/requirements.hpp"

namespace envship::describe {

/// Poetry's "^1.2", "~1.2" and "1.2" as PEP 440 specifiers.
[[nodiscard]] std::string from_poetry_version(std::string_view constraint);

/// A dependency is one value, or a list of them that markers choose among.
[[nodiscard]] Json alternatives_in(const Json& value);
[[nodiscard]] std::string requirement_from(const std::string& name, const Json& value);
/// Of the optional dependencies, only those named in `optional` are added.
void add_table(Requirements& requirements, const Json& table, const fs::path& file,
               const std::set<std::string>& optional = {});
/// Notes the index that each dependency of the table names, and adds none of them.
void note_homes(Requirements& requirements, const Json& table);
/// A source of Pipenv's or PDM's, which write theirs alike.
[[nodiscard]] Index index_from(const Json& source, Requirements& requirements);
/// An extra or a group by its name. `what` says which, for the error.
const Json& named_part(const Json& parts, const std::string& name, std::string_view what, const fs::path& file);

}  // namespace envship::describe
