#pragma once

#include "output/artifact.hpp"
#include "pipeline/stores.hpp"
#include "project/project.hpp"
#include "resolve/resolve.hpp"

namespace envship::pipeline {

/// What a command builds for.
struct Goal {
  bool for_cluster = true;   ///< The cluster brings pyspark, and its Spark narrows the versions of other packages.
  bool needs_files = false;  ///< Even a finished bundle is extracted.
  bool lock_only = false;
  bool modules_only = false;
  Json earlier_lock;
  std::map<std::string, std::string> earlier_models;
  Version python_on_nodes;  ///< For an output that runs on a Python that is already there.
};

/// An environment, and the user's own code if the command has any.
struct Built {
  Environment environment;
  describe::Lock lock;
  std::optional<project::Project> project;
  std::vector<fs::path> described_by;  ///< The source, and the files and folders that it names.

  /// Those, and the project's files.
  [[nodiscard]] std::vector<fs::path> inputs() const;
};

/// The source that is taken when the user names none.
[[nodiscard]] describe::Source default_source(const config::Config& config);
[[nodiscard]] describe::Source find_source(const config::Config& config);
/// Says which source was taken.
void announce(const describe::Source& source, const config::Config& config);
/// Finds the source, and announces it.
[[nodiscard]] describe::Source choose_source(const config::Config& config);

[[nodiscard]] describe::Choices choices_of(const config::Config& config);
/// Reads the source's description, and puts beside it all else that decides the environment.
[[nodiscard]] resolve::Order order_for(const config::Config& config, const describe::Source& source, const Goal& goal);
/// The environment with every file at hand. A bundle is extracted for it.
[[nodiscard]] Built build(const config::Config& config, Stores& stores, const describe::Source& source,
                          const Goal& goal);

/// Whether a base is a finished bundle with a project of its own.
enum class HasProject : std::uint8_t { no, yes };
[[nodiscard]] inline HasProject has_project(const bundle::Manifest& manifest) {
  return manifest.job.empty() ? HasProject::no : HasProject::yes;
}
/// Adds the project and the wheels to a base.
[[nodiscard]] Built build_on(resolve::Resolved base, const config::Config& config, const resolve::Order& order,
                             HasProject has_project = HasProject::no);

/// The project as an artifact of this format holds it.
[[nodiscard]] std::optional<output::ProjectFiles> project_files(const Built& built, output::Format format);

/// The manifest and layers of a bundle or a published environment. The latter's layers have no places yet.
[[nodiscard]] LocalBundle open_finished(Stores& stores, const describe::Source& source);

}  // namespace envship::pipeline
