#include "pipeline/project_copy.hpp"

#include "base/hash.hpp"
#include "base/report.hpp"
#include "base/walk.hpp"
#include "bundle/extract.hpp"
#include "net/url.hpp"

namespace envship::pipeline {
namespace {

void extract_for_writing(const Release& release, const fs::path& folder) {
  const bundle::LayerRef& layer = release.bundle.manifest.job.at(0);
  try {
    make_folders(folder, 0700);
  } catch (const Error& error) {
    throw Error("{}", error.what()).hint("set XDG_STATE_HOME to a folder that you can write to");
  }
  bundle::extract(std::array{bundle::Layer({release.layer_file(layer)}, layer)}, {.folder = folder});
  for (const Found& found : walk(folder)) {
    if (S_ISREG(found.mode)) chmod((folder / found.path).c_str(), found.mode | S_IWUSR);
  }
}

/// As on a node, a file that the user has named wins over the project's of the same name.
void add_sent_files(const spark::Submission& submission, const fs::path& working_folder) {
  for (const std::string& entry : split(submission.get(spark::files_list.key), ",")) {
    const auto [location, alias] = cut(entry, "#");
    const fs::path file = location.starts_with("file:") ? net::path_in_url(location) : fs::path(location);
    const fs::path copy = working_folder / (alias.empty() ? file : fs::path(alias)).filename();
    if (!fs::is_regular_file(file)) continue;
    remove_tree(copy);
    copy_file_to(file, copy, 0600);
  }
}

/// The job would not find such a file.
void refuse_relative_arguments(const config::Config& config, const fs::path& working_folder) {
  for (const std::string& argument : config.submission.job_arguments) {
    const fs::path path = argument.starts_with('-') ? cut(argument, "=").second : argument;
    const fs::path here = config.here.working_folder / path;
    const bool looks_like_path = path.is_relative() && contains_any(path.native(), {"/", "."});
    if (!looks_like_path || stamp_of(here) == 0 || stamp_of(working_folder / path) != 0) continue;
    throw Error("the job's argument {} is a path on this machine, and a release runs in a copy of its own project",
                path)
        .hint("write it as {}", full_path(here));
  }
}

/// Changes when the job writes to the folder. Python's own bytecode does not count.
std::string fingerprint_of_copy(const fs::path& folder) {
  Key key;
  for (const Found& found :
       walk(folder, [](std::string_view, std::string_view name) { return name == "__pycache__"; })) {
    key.add(found.path);
    if (!S_ISDIR(found.mode)) key.add(found.size).add(found.changed);
  }
  return key.hex();
}

}  // namespace

void ProjectCopy::make_for(cluster::Job& job, const config::Config& config, const Release& release) {
  extract_for_writing(release, folder_);
  const project::EntryPoint entry = config.release->record.entry;
  job.checkout = folder_;
  if (entry.kind == project::EntryPoint::Kind::script) job.script = folder_ / entry.name;
  const auto inner = bundle::read_layout(folder_).value_or(bundle::ProjectLayout()).working_folder;
  working_folder_ = full_path(folder_ / inner.value_or(""));
  if (inner) {
    job.driver_folder = working_folder_;
    add_sent_files(config.submission, working_folder_);
    refuse_relative_arguments(config, working_folder_);
  }
  fingerprint_ = fingerprint_of_copy(folder_);
}

ProjectCopy::~ProjectCopy() {
  if (is_kept_) return;
  take_interrupt();
  try {
    if (fingerprint_.empty() || fingerprint_ == fingerprint_of_copy(folder_)) {
      remove_tree(folder_);
    } else {
      report::warn(std::format("what the job wrote by relative paths is in {}", working_folder_));
    }
  } catch (const std::exception& error) {
    report::warn(error.what());
  }
}

}  // namespace envship::pipeline
