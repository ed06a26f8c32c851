#include "server/listing.hpp"

#include "server/refusal.hpp"

namespace envship::server {
namespace {

constexpr std::uint64_t largest_page = 1000;

/// Only these letters reach the SQL.
std::string expression_for(const std::string& field, const Strings& columns) {
  if (std::ranges::contains(columns, lower(field))) return lower(field);
  const bool plain = !field.empty() && field.size() < 100 &&
                     lower(field).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.") == std::string::npos;
  if (!plain || join(split(field, "."), ".") != field) throw Refusal(400, "`{}` is not a field's name", field);
  return std::format("json_extract(document, '$.{}')", field);
}

/// "status[eq]failed"
std::string condition_for(const std::string& term, const Strings& columns, std::vector<Json>& values) {
  static const std::map<std::string, std::string> operators{
      {"eq", "IN"},  {"noteq", "NOT IN"}, {"in", "IN"},  {"notin", "NOT IN"}, {"lt", "<"},
      {"lte", "<="}, {"gt", ">"},         {"gte", ">="}, {"like", "LIKE"},    {"rlike", "REGEXP"}};
  const auto [field, rest] = cut(term, "[");
  const auto [name, text] = cut(rest, "]");
  if (!operators.contains(name)) throw Refusal(400, "filter: `{}` is not of the form field[eq]value", term);
  const std::string& relation = operators.at(name);
  const Strings choices = name.ends_with("in") ? split(text, ",") : Strings{text};
  if (choices.size() > 200 || values.size() > 1000) throw Refusal(400, "filter: too many values");
  const std::size_t first = values.size();
  for (const std::string& choice : choices) {
    // A number or a truth value may be stored as itself, or be a name that looks like one.
    const Json typed = Json::parse(choice.substr(0, 18), nullptr, false);
    const bool has_type = typed.is_number_integer() || typed.is_boolean();
    if (has_type && !name.ends_with("like")) values.push_back(typed);
    if (!has_type || relation.ends_with("IN") || name.ends_with("like")) values.emplace_back(choice);
  }
  return std::format("{} {} ({})", expression_for(field, columns), relation,
                     join(Strings(values.size() - first, "?"), ","));
}

std::uint64_t number_in(const Query& query, const std::string& name, const std::string& otherwise) {
  const auto number = to_number(parameter(query, name, otherwise));
  if (!number) throw Refusal(400, "{}: expected a number", name);
  return std::min<std::uint64_t>(*number, INT32_MAX);
}

}  // namespace

std::string parameter(const Query& query, const std::string& name, const std::string& otherwise) {
  const auto found = query.find(name);
  return found == query.end() || found->second.empty() ? otherwise : found->second;
}

std::string list_page(Database& database, const std::string& table, const Strings& columns, const Query& query) {
  Strings conditions;
  std::vector<Json> values;
  for (const auto& [name, filter] : query) {
    for (const auto& term : name == "filter" ? split(replace_all(filter, " AND ", "\n"), "\n") : Strings())
      conditions.push_back(condition_for(term, columns, values));
  }
  const std::string from = conditions.empty() ? table : std::format("{} WHERE {}", table, join(conditions, " AND "));
  const std::string count = database.run("SELECT count(*) FROM " + from, values)[0][0];
  const std::uint64_t offset = number_in(query, "offset", "0");
  values.emplace_back(std::min(number_in(query, "limit", "20"), largest_page));
  values.emplace_back(offset);
  const std::string order = expression_for(parameter(query, "orderby", columns[0]), columns) +
                            (parameter(query, "orderasc") == "false" ? " DESC" : "");
  const auto rows =
      database.run(std::format("SELECT document FROM {} ORDER BY {} LIMIT ? OFFSET ?", from, order), values);
  std::string page;
  for (const Strings& row : rows) page.append(page.empty() ? "" : ",").append(row[0]);
  return std::format(R"({{"{}":[{}],"meta":{{"count":{},"hasNext":{}}}}})", table, page, count,
                     offset + rows.size() < to_number(count));
}

}  // namespace envship::server
