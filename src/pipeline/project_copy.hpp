#pragma once

#include "cluster/shipment.hpp"
#include "pipeline/release.hpp"

namespace envship::pipeline {

/// A release has no checkout, so a driver on this machine runs in a copy of its project. The copy goes away with this
/// object, unless the job has written to it.
class ProjectCopy {
 public:
  explicit ProjectCopy(fs::path folder) : folder_(std::move(folder)) {}
  ProjectCopy(const ProjectCopy&) = delete;
  ProjectCopy& operator=(const ProjectCopy&) = delete;
  ~ProjectCopy();

  /// Writes the files, and has the job run among them.
  void make_for(cluster::Job& job, const config::Config& config, const Release& release);
  /// For printed settings, which are used after this process has ended.
  void keep() { is_kept_ = true; }

 private:
  fs::path folder_;
  fs::path working_folder_;
  bool is_kept_ = false;
  std::string fingerprint_;  ///< Empty until the copy is whole.
};

}  // namespace envship::pipeline
