#include "server/openapi.hpp"

namespace envship::server {
namespace {

constexpr std::string_view schemas =
#include "server/schemas.json.inc"
    ;

Json content(const std::string& schema) {
  if (schema != "file") return {{"application/json", {{"schema", {{"$ref", "#/components/schemas/" + schema}}}}}};
  const Json binary{{"type", "string"}, {"format", "binary"}};
  return {{"multipart/form-data", {{"schema", {{"type", "object"}, {"properties", {{"file", binary}}}}}}},
          {"application/octet-stream", {{"schema", binary}}}};
}

Json operation(const Route& route) {
  // A summary ends with the query's parameters, after a question mark.
  const auto [summary, query] = cut(route.summary, " ?");
  Json described{
      {"summary", summary},
      {"parameters", Json::array()},
      {"responses",
       {{"2XX", {{"description", "Done"}}}, {"4XX", {{"description", "Refused"}, {"content", content("Error")}}}}}};
  const auto add = [&](const std::string& name, const std::string& where) {
    described["parameters"].push_back(
        {{"name", name}, {"in", where}, {"required", where == "path"}, {"schema", {{"type", "string"}}}});
  };
  for (const auto& part : split(route.path, "/")) {
    if (part.starts_with('{')) add(std::string(trim(part, "{}")), "path");
  }
  for (const auto& name : split(query, "&")) add(name, "query");
  if (!route.body.empty()) described["requestBody"] = {{"content", content(route.body)}};
  if (route.access == Route::Access::anyone) described["security"] = Json::array();
  return described;
}

}  // namespace

Json describe_api(const std::vector<Route>& routes) {
  Json api{{"openapi", "3.0.3"},
           {"info", {{"title", "envship"}, {"version", ENVSHIP_VERSION}}},
           {"security", Json::array({{{"token", Json::array()}}})},
           {"components",
            {{"schemas", Json::parse(schemas)},
             {"securitySchemes", {{"token", {{"type", "http"}, {"scheme", "bearer"}}}}}}}};
  for (const Route& route : routes) {
    if (!route.summary.empty()) api["paths"][route.path][lower(route.method)] = operation(route);
  }
  return api;
}

}  // namespace envship::server
