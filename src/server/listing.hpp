#pragma once

#include "server/database.hpp"

namespace envship::server {

using Query = std::multimap<std::string, std::string>;

[[nodiscard]] std::string parameter(const Query& query, const std::string& name, const std::string& otherwise = "");

/// One page of a table's documents, by `limit`, `offset`, `orderby`, `orderasc` and `filter`, as the text of
/// {"TABLE": [...], "meta": {...}}. The documents are never parsed. `columns` are indexed fields; the first is the key.
[[nodiscard]] std::string list_page(Database& database, const std::string& table, const Strings& columns,
                                    const Query& query);

}  // namespace envship::server
