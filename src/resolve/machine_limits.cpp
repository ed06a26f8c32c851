#include "resolve/machine_limits.hpp"

#include "resolve/indexes.hpp"

namespace envship::resolve {

void add_machine_limits(describe::Requirements& requirements, const fs::path& working_folder) {
  const auto add_files = [&](describe::Requirements& to, const std::string& place, const std::string& files) {
    for (const std::string& file : split(files)) to.add("--constraint " + file, place, working_folder);
  };
  const auto add_variable = [&](describe::Requirements& to, const std::string& name) {
    add_files(to, name, requirements.variables.get(name).value_or(""));
  };
  const auto add_lines = [&](Strings& to, const std::string& name, const std::string& pips_files = "") {
    describe::Requirements read{.variables = requirements.variables};
    add_variable(read, name);
    add_files(read, "PIP_BUILD_CONSTRAINT or pip.conf", pips_files);
    if (!read.wanted.empty()) throw Error("{} names a file on a server", name).hint("download it, and name the copy");
    to.append_range(read.constraints | std::views::transform(&describe::Requirements::Line::text));
  };
  add_files(requirements, "PIP_CONSTRAINT or pip.conf", pip_setting("constraint"));
  add_variable(requirements, "UV_CONSTRAINT");
  add_lines(requirements.overrides, "UV_OVERRIDE");
  add_lines(requirements.excludes, "UV_EXCLUDE");
  add_lines(requirements.build_constraints, "UV_BUILD_CONSTRAINT", pip_setting("build-constraint"));
}

}  // namespace envship::resolve
