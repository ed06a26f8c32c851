// What envship or another packer made becomes an environment again, so that every artifact ships the fast way.
#pragma once

#include "environment/environment.hpp"
#include "project/project.hpp"

namespace envship::source {

/// A bundle folder or a single-file executable.
[[nodiscard]] LocalBundle open_bundle(const fs::path& path);
[[nodiscard]] Environment read_bundle(const LocalBundle& local);

/// The code in the bundle's job layer.
[[nodiscard]] Job read_job_layer(const LocalBundle& local);

/// An archive from conda-pack, venv-pack or envship.
[[nodiscard]] Environment read_archive(const fs::path& archive);

struct Pex {
  fs::path folder;
  Version python;  ///< Empty where its wheels are all pure.
};

[[nodiscard]] Pex open_pex(const fs::path& path);
/// The wheels that suit the environment, and the PEX's own code.
void add_pex(Environment& environment, const Pex& pex);

}  // namespace envship::source
