// The commands that put an environment somewhere for later: publish, conf and image.
#include "base/report.hpp"
#include "cli/commands.hpp"
#include "export/render.hpp"
#include "export/tools.hpp"
#include "pipeline/checks.hpp"
#include "pipeline/configure.hpp"
#include "pipeline/containerise.hpp"
#include "pipeline/deliver.hpp"
#include "pipeline/named_releases.hpp"
#include "store/tags.hpp"

namespace envship::cli {
namespace {

/// A release holds a job, and nothing of how it is run.
void check_words_of_publish(const config::Flags& flags, const Strings& tags) {
  const spark::Submission& submission = flags.submission;
  if (!submission.job_arguments.empty())
    report::warn("the job's arguments are not published: give them each time, to `submit`");
  for (const spark::FileList& list : spark::file_lists) {
    // Jars may be those that reach the store.
    if (std::string_view(list.key) != spark::jars_list.key && !submission.get(list.key).empty())
      report::warn(std::format("{} is not published: give it to `submit`, or put its files in the project", list.key));
  }
  const bool has_job = !flags.module.empty() || !flags.console_script.empty() ||
                       (!submission.job.empty() && !submission.job.contains(":/"));
  if (!tags.empty() && !has_job)
    throw UsageError(Error("--tag names a release, which needs a job").hint("envship publish --tag NAME:TAG job.py"));
  for (const std::string& tag : tags) store::require_tag_name(tag);
}

void make_it_a_release(Result& result, store::Store& store, const bundle::ReleaseRecord& record, const Strings& tags) {
  put_release(store, record);
  const auto address = store::ReleaseAddress::of(record);
  for (const std::string& tag : tags) move_tag(store, read_tag(store, tag), address);
  report::note(std::format("Release {}{}{}", summary_of(record), tags.empty() ? "" : ", tagged ", join(tags, " and ")));
  result.data.update({{"uri", address.uri_in(store)},
                      {"release", address.id},
                      {"commit", record.commit},
                      {"clean", record.clean},
                      {"tags", tags}});
}

Result publish(const config::Flags& flags, const Strings& tags) {
  check_words_of_publish(flags, tags);
  const config::Config config = pipeline::configure(flags);
  pipeline::Stores stores(config);
  if (!stores.has_named())
    throw UsageError(Error("no store was named").hint("give --store: a folder, hdfs://, s3://, ..."));
  store::Store& store = stores.open_named();
  const pipeline::Release release = make_release(config, stores, pipeline::choose_source(config));
  const auto record = record_of(config, release);
  check_release(config, release, {});
  const bundle::Manifest& manifest = release.bundle.manifest;
  const auto published = report::timed("upload", [&] { return pipeline::publish(store, release, {manifest}); });
  report::note(std::format("Published {}, {}, in {:.2f} s", summary_of(release), pipeline::summary_of(published),
                           report::seconds_since_start()));
  Result result{.data = {{"uri", published.uri},
                         {"id", manifest.id()},
                         {"size", manifest.packed_size()},
                         {"layers", manifest.all_layers().size()},
                         {"uploaded", published.uploaded},
                         {"uploaded_bytes", published.uploaded_bytes},
                         {"python", manifest.python},
                         {"packages", release.built.environment.distributions()}}};
  if (record) make_it_a_release(result, store, *record, tags);
  result.text = result.data["uri"].get<std::string>() + "\n";
  return result;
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
  const auto tags = std::make_shared<Strings>();
  envship.add("publish", "Upload an environment, or with a job a release, to a store, and print its URI")
      .option("--tag NAME:TAG", *tags, "Point this tag at the release")
      .option("--store URI", flags->store, "A folder, hdfs://, webhdfs://, s3://, or anything that Hadoop can reach")
      .flag("--no-check", flags->no_check, "Skip the checks")
      .entry_options(*flags)
      .project_options(*flags)
      .environment_options(*flags)
      .spark_arguments(flags->submission, "[JOB]")
      .runs([=] { return publish(*flags, *tags); });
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
      .release_option(*flags)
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
      .release_option(*flags)
      .option("--store URI", flags->store, "The store that has the release's tag")
      .entry_options(*flags)
      .project_options(*flags)
      .environment_options(*flags)
      .runs([=] { return make_image(*flags, *tag); });
}

}  // namespace envship::cli
