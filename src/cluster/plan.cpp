#include "cluster/plan.hpp"

#include "base/secrets.hpp"
#include "document/redaction.hpp"

namespace envship::cluster {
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
    if (value)
      shown["variables"][name] =
          std::ranges::contains(launch.secret_variables, name) ? std::string(hidden_text) : *value;
  }
  return without_secrets(shown);
}

}  // namespace envship::cluster
