#include "resolve/uv_tools.hpp"

#include "base/hash.hpp"
#include "base/report.hpp"
#include "cache/cached_folder.hpp"
#include "resolve/micromamba.hpp"
#include "resolve/uv_command.hpp"

namespace envship::resolve {

Strings unmet_requirements(const fs::path& python) {
  Strings said = lines(run(uv_command({"pip", "check", "--no-config", "--no-cache", "--python", python})).err);
  std::erase_if(said, [](const std::string& line) {
    return !line.starts_with("The package `") || !line.contains("` requires `");
  });
  return said;
}

fs::path install_tool(const std::string& requirement) {
  return cache::folder_for(key_of("tool", requirement), "tool", [&](const fs::path& target) {
    const fs::path python = host_interpreter({3, 12});
    const report::Progress progress("Installing " + requirement);
    run_or_throw(uv_command({"pip", "install", "--quiet", "--python", python, "--target", target, requirement}),
                 "install " + requirement);
  });
}

std::optional<fs::path> installed_pyspark(const std::string& version) {
  return cache::known_folder(key_of("pyspark", version)).transform([](const fs::path& folder) {
    return folder / "pyspark";
  });
}

fs::path install_pyspark(const std::string& version) {
  const fs::path folder = cache::folder_for(key_of("pyspark", version), "spark", [&](const fs::path& target) {
    const fs::path python = host_interpreter({3, 12});
    const report::Progress progress("Installing Spark " + version);
    // Before 3.1, pyspark's setup.py calls what pypandoc has since removed.
    const fs::path constraints = scratch_file("constraints.in", "pypandoc<1.8");
    run_or_throw(uv_command({"pip", "install", "--quiet", "--no-deps", "--python", python, "--target", target,
                             "--build-constraints", constraints, "pyspark==" + version}),
                 "install Spark " + version);
  });
  return folder / "pyspark";
}

}  // namespace envship::resolve
