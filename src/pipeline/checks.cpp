#include "pipeline/checks.hpp"

#include "base/report.hpp"
#include "pipeline/local_spark.hpp"

namespace envship::pipeline {
namespace {

check::Subject subject_of(const config::Config& config, const Built& built, const Selection& selection) {
  check::Subject subject{.environment = built.environment,
                         .project = built.project ? &*built.project : nullptr,
                         .target = config.target,
                         .selection = selection,
                         .spark = config.cluster.spark,
                         .pyspark_pin = config.cluster.pyspark_pin,
                         .variables = config.here.variables};
  if (const auto spark = spark_at_hand(config)) subject.python_path = spark->python_path();
  for (const auto& file : split(config.submission.get(spark::py_files_list.key), ",")) {
    const fs::path path = full_path(file.starts_with("file:") ? net::path_in_url(file) : fs::path(file));
    subject.has_unseen_code = subject.has_unseen_code || !fs::exists(path);
    subject.python_path.push_back(path.extension() == ".py" ? path.parent_path() : path);
  }
  for (const auto& file : split(config.submission.get(spark::files_list.key), ","))
    subject.sent_files.push_back(fs::path(cut(file, "#").first).filename());
  // Spark puts jars on Python's path too, and some, such as GraphFrames', hold modules.
  for (const auto* key :
       {spark::jars_list.key, "spark.jars.packages", "spark.executorEnv.PYTHONPATH", "spark.yarn.dist.pyFiles"})
    subject.has_unseen_code = subject.has_unseen_code || !config.submission.get(key).empty();
  return subject;
}

void enforce(const config::Config& config, const std::function<check::Findings()>& find) {
  if (!config.check) return;
  Strings errors;
  for (const check::Finding& finding : report::timed("check", find)) {
    const std::string text = std::format("{} {}\nfix: {}", finding.file, finding.message, finding.fix);
    if (finding.severity == check::Severity::error) errors.push_back(replace_all(text, "\n", "\n  "));
    if (finding.severity == check::Severity::warning) report::warn(text);
  }
  if (!errors.empty())
    throw Error("this would fail on the cluster\n{}", join(errors, "\n")).hint("--no-check goes ahead all the same");
}

void require_target_suits(const Target& target, const bundle::Manifest& manifest) {
  if (!target.chosen || target.platform.arch == manifest.arch) return;
  throw Error("the release is for {}, and the target is {}", manifest.arch, target.platform.arch)
      .hint("publish it again with this --target");
}

}  // namespace

check::Findings findings_for(const config::Config& config, const Release& release, const Use& use) {
  check::Subject subject = subject_of(config, release.built, {.slim = config.packages.slim});
  subject.nodes_see_checkout = use.nodes_see_checkout;
  const bool has_files = release.detail == Release::Detail::files;
  std::function<fs::path()> launcher;
  const bool has_imports_to_try = use.starts_here && !config.release;
  if (has_files || release.home == nullptr || has_imports_to_try) launcher = [&] { return release.local_launcher(); };
  try {
    return has_files ? check::check_all(subject, launcher)
                     : check::check_finished(subject, release.bundle.manifest.glibc, launcher);
  } catch (const Error&) {
    // If a damaged layer is why the environment did not start, it can be mended.
    for (const auto& layer : release.bundle.manifest.all_layers())
      bundle::Layer({release.layer_file(layer)}, layer).verify();
    throw;
  }
}

void check_release(const config::Config& config, const Release& release, const Use& use) {
  // Of a finished bundle, only the project is new. The nodes' own Python is not at hand to check it with.
  const bool has_news =
      release.detail == Release::Detail::files || (release.detail == Release::Detail::outline && release.built.project);
  if (config.release) require_target_suits(config.target, release.bundle.manifest);
  // A release was checked when it was published, though perhaps for another Spark.
  if (has_news || config.release) enforce(config, [&] { return findings_for(config, release, use); });
}

void check_binaries(const config::Config& config, const Built& built, const Selection& selection, Base base) {
  enforce(config, [&] {
    check::Subject subject = subject_of(config, built, selection);
    subject.has_base_image = base == Base::image;
    return check::check_binaries(subject);
  });
}

}  // namespace envship::pipeline
