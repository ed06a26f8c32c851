// The commands that put an environment somewhere for later: publish, conf and image.
#include "base/report.hpp"
#include "cli/commands.hpp"
#include "export/render.hpp"
#include "export/tools.hpp"
#include "pipeline/checks.hpp"
#include "pipeline/configure.hpp"
#include "pipeline/containerise.hpp"
#include "pipeline/deliver.hpp"

namespace envship::cli {
namespace {

Result publish(const config::Flags& flags) {
  const config::Config config = pipeline::configure(flags);
  pipeline::Stores stores(config);
  if (!stores.has_named())
    throw UsageError(Error("no store was named").hint("give --store: a folder, hdfs://, s3://, ..."));
  store::Store& store = stores.open_named();
  const pipeline::Release release = make_release(config, stores, pipeline::choose_source(config));
  check_release(config, release, {});
  const bundle::Manifest& manifest = release.bundle.manifest;
  const auto published = report::timed("upload", [&] { return pipeline::publish(store, release, {manifest}); });
  report::note(std::format("Published {}, {}, in {:.2f} s", summary_of(release), pipeline::summary_of(published),
                           report::seconds_since_start()));
  return {{{"uri", published.uri},
           {"id", manifest.id()},
           {"size", manifest.packed_size()},
           {"layers", manifest.all_layers().size()},
           {"uploaded", published.uploaded},
           {"uploaded_bytes", published.uploaded_bytes},
           {"python", manifest.python},
           {"packages", release.built.environment.distributions()}},
          published.uri + "\n"};
}

Result make_image(const config::Flags& flags, const std::string& tag) {
  const config::Config config = pipeline::configure(flags);
  if (config.transport.image_base.empty() || tag.empty())
    throw UsageError(Error("an image needs a base and a name").hint("envship image --base REF --tag REF"));
  // A base is taken to have Spark in it.
  const bool has_base = config.transport.image_base != "scratch";
  pipeline::Stores stores(config);
  const pipeline::Built built = build(config, stores, pipeline::choose_source(config), {.for_cluster = has_base});
  check_binaries(config, built, {.slim = config.packages.slim},
                 has_base ? pipeline::Base::image : pipeline::Base::none);
  const image::Pushed pushed = containerise(config, built, tag);
  report::note(std::format("Wrote {} of {} ({}), in {:.2f} s", pushed.pushed_layers, count_of(pushed.layers, "layer"),
                           human_size(pushed.pushed_bytes), report::seconds_since_start()));
  return {{{"image", pushed.reference},
           {"digest", pushed.digest},
           {"layers", pushed.layers},
           {"pushed_layers", pushed.pushed_layers},
           {"pushed_bytes", pushed.pushed_bytes}},
          pushed.reference + "\n"};
}

}  // namespace

void add_publish(const Subcommand& envship) {
  const auto flags = std::make_shared<config::Flags>();
  envship.add("publish", "Upload an environment to a store, and print its URI")
      .option("--store URI", flags->store, "A folder, hdfs://, webhdfs://, s3://, or anything that Hadoop can reach")
      .flag("--no-check", flags->no_check, "Skip the checks")
      .entry_options(*flags)
      .project_options(*flags)
      .environment_options(*flags)
      .spark_arguments(flags->submission, "[JOB]")
      .runs([=] { return publish(*flags); });
}

void add_conf(const Subcommand& envship) {
  const auto flags = std::make_shared<config::Flags>();
  const auto platform = std::make_shared<std::string>("spark-submit");
  envship.add("conf", "Publish, and print the settings for a tool that submits by itself")
      .option("--for PLATFORM", *platform, join(exports::tool_names(), ", "))
      .flag("--dry-run", flags->dry_run, "Print the settings, but upload nothing")
      .flag("--no-check", flags->no_check, "Skip the checks")
      .option("--notebook-folder FOLDER", flags->notebook_folder, "")
      .option("--imported MODULE", flags->imported, "")
      .option("--turn NUMBER", flags->turn, "")
      .flag("--replace-project", flags->replace_project, "")
      .flag("--with-secrets", flags->with_secrets, "")
      .entry_options(*flags)
      .project_options(*flags)
      .environment_options(*flags)
      .cluster_options(*flags)
      .spark_arguments(flags->submission, "[JOB [-- ARGUMENTS]]")
      .runs([=] {
        const exports::Tool& tool = exports::tool_named(*platform);
        const config::Config config = pipeline::configure(*flags, tool.implied);
        exports::refuse_secrets(config);
        auto [data, text] = tool.settings(config);
        return Result{std::move(data), std::move(text)};
      });
}

void add_image(const Subcommand& envship) {
  const auto flags = std::make_shared<config::Flags>();
  const auto tag = std::make_shared<std::string>();
  envship.add("image", "Build and push a container image, with no Docker daemon")
      .option("job JOB", flags->submission.job, "A job whose project goes in too, with its folder at /app/mount")
      .option("--base REF", flags->image_base, "The image to add to: a registry name, oci:DIR:TAG or scratch")
      .option("-t,--tag REF", *tag, "Where to write: a registry name, oci:DIR:TAG or docker-archive:FILE[:NAME:TAG]")
      .flag("--no-check", flags->no_check, "Skip the checks of the binaries")
      .entry_options(*flags)
      .project_options(*flags)
      .environment_options(*flags)
      .runs([=] { return make_image(*flags, *tag); });
}

}  // namespace envship::cli
