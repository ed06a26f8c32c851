// The ways to run a job. Each has a file in this folder, and a row in the table of backends.cpp.
#pragma once

#include "cluster/backend.hpp"

namespace envship::cluster {

struct BackendKind {
  std::string_view master_prefix;
  std::string_view example;  ///< Of a master, for the error about an unknown one.
  std::unique_ptr<Backend> (*make)(const config::Config&) = nullptr;
  /// Takes up a run where its bookmark left it.
  std::unique_ptr<Run> (*reopen)(const Json& place, const Environ& variables) = nullptr;
  config::MasterFacts facts;
  bool has_default_store = false;
  Strings driver_packages;  ///< What a driver on this machine needs beside pyspark.
};

template <typename Type>
std::unique_ptr<Backend> make(const config::Config& config) {
  return std::make_unique<Type>(config);
}

template <typename Type>
std::unique_ptr<Run> reopen(const Json& place, const Environ& variables) {
  return std::make_unique<Type>(place.get<typename Type::Place>(), variables);
}

extern const BackendKind local_backend;
extern const BackendKind standalone_backend;
extern const BackendKind yarn_backend;
extern const BackendKind kubernetes_backend;
extern const BackendKind mesos_backend;
extern const BackendKind livy_backend;
extern const BackendKind connect_backend;

/// For a master that is unknown, a kind that needs nothing and cannot be made: `pack` has no use for a master.
[[nodiscard]] const BackendKind& kind_of(std::string_view master);
[[nodiscard]] std::unique_ptr<Backend> backend_for(const config::Config& config);

// No master leads to these. They plan for `conf`, and something else starts the job.
[[nodiscard]] std::unique_ptr<Backend> emr_serverless(const config::Config& config);
[[nodiscard]] std::unique_ptr<Backend> running_session(const config::Config& config);

/// The body of Livy's POST /batches. Without a job, that of POST /sessions.
[[nodiscard]] Json livy_body(const spark::Submission& submission);

}  // namespace envship::cluster
