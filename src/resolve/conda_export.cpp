#include "resolve/conda_export.hpp"

#include "describe/conda_file.hpp"
#include "describe/other_systems.hpp"

namespace envship::resolve {
namespace {

/// As in "numpy=1.26.4=py311h7125741_0".
bool pins_build(const std::string& spec) {
  return split(spec, "=").size() == 3 && !contains_any(spec, {"<", ">", "["});
}

}  // namespace

CondaRequest with_versions_only(CondaRequest request, Strings& left_out) {
  std::size_t builds = 0;
  for (const std::string& spec : std::exchange(request.specs, {})) {
    const std::string name = describe::conda_name_in(spec);
    if (spec.contains('=') && describe::is_runtime_of_another_system(name)) {
      left_out.push_back(name);
    } else {
      builds += pins_build(spec) ? 1 : 0;
      request.specs.push_back(pins_build(spec) ? spec.substr(0, spec.rfind('=')) : spec);
    }
  }
  if (builds > 0) left_out.push_back("the builds of " + count_of(builds, "conda package"));
  return request;
}

bool lacks_pinned_build(const CondaRequest& request, const Unsolvable& failure) {
  const Strings said = lines(failure.what());
  const auto is_suspect = [](const std::string& spec) {
    return pins_build(spec) || describe::is_runtime_of_another_system(describe::conda_name_in(spec));
  };
  return std::ranges::any_of(request.specs | std::views::filter(is_suspect), [&](const std::string& spec) {
    return std::ranges::any_of(said, [&](const std::string& line) {
      return line.contains("does not exist") && line.contains(" " + describe::conda_name_in(spec) + " ");
    });
  });
}

}  // namespace envship::resolve
