#include "resolve/uv_tools.hpp"

#include "base/hash.hpp"
#include "base/report.hpp"
#include "cache/cached_folder.hpp"
#include "resolve/micromamba.hpp"
#include "resolve/uv_command.hpp"

namespace envship::resolve {

namespace {

/// `what` names it for the user.
void install_into(const fs::path& target, const std::string& what, const Strings& arguments) {
  Command install =
      uv_command({"pip", "install", "--quiet", "--python", host_interpreter({3, 12}), "--target", target});
  install.arguments.append_range(arguments);
  const report::Progress progress("Installing " + what);
  run_or_throw(install, "install " + what);
}

}  // namespace

Strings unmet_requirements(const fs::path& python) {
  Strings said = lines(run(uv_command({"pip", "check", "--no-config", "--no-cache", "--python", python})).err);
  std::erase_if(said, [](const std::string& line) {
    return !line.starts_with("The package `") || !line.contains("` requires `");
  });
  return said;
}

fs::path install_tool(const std::string& requirement) {
  return cache::folder_for(key_of("tool", requirement), "tool",
                           [&](const fs::path& target) { install_into(target, requirement, {requirement}); });
}

std::optional<fs::path> installed_pyspark(const std::string& version) {
  return cache::known_folder(key_of("pyspark", version)).transform([](const fs::path& folder) {
    return folder / "pyspark";
  });
}

fs::path install_pyspark(const std::string& version) {
  const fs::path folder = cache::folder_for(key_of("pyspark", version), "spark", [&](const fs::path& target) {
    // Before 3.1, pyspark's setup.py calls what pypandoc has since removed.
    const fs::path constraints = scratch_file("constraints.in", "pypandoc<1.8");
    install_into(target, "Spark " + version, {"--no-deps", "--build-constraints", constraints, "pyspark==" + version});
  });
  return folder / "pyspark";
}

}  // namespace envship::resolve
