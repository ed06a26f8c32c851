#include "cluster/plan.hpp"

#include "base/secrets.hpp"

namespace envship::cluster {
namespace {

constexpr std::string_view hidden = "<hidden>";

}  // namespace

Json without_secrets(Json value) {
  if (value.is_string()) {
    const std::string text = without_credentials(value.get<std::string>());
    // Spark Connect's addresses have their parameters, a token among them, after a semicolon.
    return text.starts_with("sc://") ? cut(text, ";").first : text;
  }
  if (!value.is_structured()) return value;
  for (const auto& [key, inner] : value.items()) inner = is_secret_setting(key) ? Json(hidden) : without_secrets(inner);
  return value;
}

Json to_print(const Plan& plan) {
  const Launch& launch = plan.launch;
  Json shown{{"conf", plan.submission.properties(false)}};
  if (plan.uploads)
    shown["uploads"] = {{"layers", plan.uploads->manifest.all_layers()}, {"files", plan.uploads->files}};
  if (!launch.request.is_null()) {
    shown["request"] = launch.request;
    return without_secrets(shown);
  }
  shown["command"] = launch.command.arguments;
  shown["variables"] = Json::object();
  for (const auto& [name, value] : launch.command.variables) {
    if (value) shown["variables"][name] = std::ranges::contains(launch.secret_variables, name) ? hidden : *value;
  }
  return without_secrets(shown);
}

}  // namespace envship::cluster
