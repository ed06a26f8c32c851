// Glue's interpreter cannot be replaced, so it gets a zip of modules and no launcher.
#include "base/report.hpp"
#include "cache/cache.hpp"
#include "export/render.hpp"
#include "output/artifact.hpp"
#include "pipeline/checks.hpp"
#include "pipeline/deliver.hpp"
#include "store/publish.hpp"

namespace envship::exports {

Rendered for_glue(const config::Config& config) {
  for (const auto& key : conf_of(config.submission) | std::views::keys | std::ranges::to<Strings>())
    report::warn(std::format("leaving out {}: give Spark's settings and jars to the Glue job itself", key));
  if (config.transport.store.empty()) throw Error("Glue reads its files from S3").hint("give --store s3://BUCKET/PATH");
  if (config.release)
    throw Error("Glue has its own Python, so it cannot run a release")
        .hint("run `conf --for glue` in the job's checkout");
  if (!config.code.module.empty() || !config.code.console_script.empty())
    throw Error("Glue runs only a script").hint("write one that calls the job, and name that");
  pipeline::Stores stores(config);
  const pipeline::Built built = build(config, stores, pipeline::choose_source(config),
                                      {.modules_only = true, .python_on_nodes = config.target.python});
  const output::ArtifactSettings settings{.format = output::Format::py_files,
                                          .selection = {.slim = config.packages.slim, .modules_only = true}};
  check_binaries(config, built, settings.selection);
  const fs::path zip = cache::scratch().path() / "envship.zip";
  output::write_artifact(built.environment, project_files(built, settings.format), settings, zip);

  std::vector<fs::path> files{zip};
  if (config.code.script) files.push_back(*config.code.script);
  bundle::Manifest listing = output::describe(built.environment, {});
  listing.variables["ENVSHIP_FILES"] = store::file_name(zip);
  if (!config.dry_run)
    pipeline::say_pinned(store::publish(stores.open_named(), listing, {}, files, pipeline::pin_label_for(config)));
  const std::string root = replace_all(stores.uri_of(config.transport.store), "s3a://", "s3://");
  Json job{{"DefaultArguments", {{"--extra-py-files", root + "/" + store::file_name(zip)}}}};
  if (config.code.script) {
    job["Command"] = {
        {"Name", "glueetl"}, {"PythonVersion", "3"}, {"ScriptLocation", root + "/" + store::file_name(files.back())}};
  }
  return as_json(job);
}

}  // namespace envship::exports
