// The commands that put an environment somewhere for later: publish, conf and image.
#include "store/publish.hpp"

#include "base/report.hpp"
#include "cli/commands.hpp"
#include "export/tools.hpp"
#include "pipeline/containerise.hpp"

namespace envship::cli {
namespace {

Result publish(const steps::Options& options) {
  steps::Context context(options);
  if (context.options.store.empty() && !context.master().starts_with("yarn"))
    throw UsageError(Error("no store was named").hint("give --store: a folder, hdfs://, s3://, ..."));
  store::Store& store = context.store(context.options.store);
  const steps::Prepared prepared(context, choose_origin(context), true);
  enforce_checks(context, prepared);
  const bundle::Manifest& manifest = prepared.bundle.manifest;
  const auto published = report::timed("upload", [&] {
    return store::publish(store, manifest, [&](const auto& layer) { return prepared.file_to_publish(layer); }, {});
  });
  report::note(std::format(
      "Published {}, {} uploaded, in {:.2f} s", steps::describe(prepared.statistics, manifest.packed_size()),
      published.uploaded == 0 ? "nothing" : human_size(published.uploaded_bytes), report::seconds_since_start()));
  return {{{"uri", published.uri},
           {"id", manifest.id()},
           {"size", manifest.packed_size()},
           {"layers", manifest.all_layers().size()},
           {"uploaded", published.uploaded},
           {"uploaded_bytes", published.uploaded_bytes},
           {"python", manifest.python},
           {"packages", prepared.built.environment.distributions()}},
          published.uri + "\n"};
}

Result make_image(const steps::Options& options, const std::string& tag) {
  steps::Context context(options);
  const std::string& base = context.options.image_base;
  if (base.empty() || tag.empty())
    throw UsageError(Error("an image needs a base and a name").hint("envship image --base REF --tag REF"));
  const source::Built built = build_environment(context, choose_origin(context), context.request(base != "scratch"));
  if (!options.no_check) {
    // The base may well have the libraries that the environment lacks.
    auto findings = check::check_binaries(subject_of(context, built));
    for (auto& finding : findings) {
      if (base != "scratch" && finding.message.contains("not in the environment"))
        finding.severity = std::max(finding.severity, check::Severity::warning);
    }
    steps::enforce(findings);
  }
  output::Statistics statistics;
  const image::Pushed pushed = containerise(context, built, base, tag, statistics);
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
  const auto options = std::make_shared<steps::Options>();
  envship.add("publish", "Upload an environment to a store, and print its URI")
      .option("--store URI", options->store, "A folder, hdfs://, webhdfs://, s3://, or anything that Hadoop can reach")
      .option("--include PATH", options->include, "With a job, ship this file or folder of its folder too")
      .flag("--no-check", options->no_check, "Skip the checks")
      .environment_options(*options)
      .spark_arguments(options->submission, "[JOB]")
      .runs([=] { return publish(*options); });
}

void add_conf(const Subcommand& envship) {
  const auto options = std::make_shared<steps::Options>();
  const auto platform = std::make_shared<std::string>("spark-submit");
  envship.add("conf", "Publish, and print the settings for a tool that submits by itself")
      .option("--for PLATFORM", *platform, join(steps::platform_names(), ", "))
      .flag("--dry-run", options->dry_run, "Print the settings, but upload nothing")
      .flag("--with-secrets", options->with_secrets, "")
      .environment_options(*options)
      .cluster_options(*options)
      .spark_arguments(options->submission, "[JOB [-- ARGUMENTS]]")
      .runs([=] {
        auto [data, text] = settings_for(*platform, *options);
        return Result{std::move(data), std::move(text)};
      });
}

void add_image(const Subcommand& envship) {
  const auto options = std::make_shared<steps::Options>();
  const auto tag = std::make_shared<std::string>();
  envship.add("image", "Build and push a container image, with no Docker daemon")
      .option("job JOB", options->submission.job, "A job whose code goes to /app/mount")
      .option("--base REF", options->image_base, "The image to add to: a registry name, oci:DIR:TAG or scratch")
      .option("-t,--tag REF", *tag, "Where to write: a registry name, oci:DIR:TAG or docker-archive:FILE[:NAME:TAG]")
      .option("--include PATH", options->include, "Add this file or folder of the job's folder too")
      .flag("--no-check", options->no_check, "Skip the checks of the binaries")
      .environment_options(*options)
      .runs([=] { return make_image(*options, *tag); });
}

}  // namespace envship::cli
