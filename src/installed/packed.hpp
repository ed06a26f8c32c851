// What envship or another packer made becomes an environment again, so that all of it ships the fast way.
#pragma once

#include "environment/environment.hpp"

namespace envship::installed {

/// A bundle folder or a single-file executable.
[[nodiscard]] LocalBundle open_bundle(const fs::path& path);
[[nodiscard]] Environment read_bundle(const LocalBundle& local);

/// A bundle's environment as its manifest lists it: the packages have no `files`.
[[nodiscard]] Environment outline_of(const bundle::Manifest& manifest);
/// A folder in the cache with the files of the bundle's job layer.
[[nodiscard]] fs::path extract_job_layer(const LocalBundle& local);

using InstallPython = std::function<fs::path(const Version& series)>;
/// An archive from conda-pack, venv-pack or envship.
[[nodiscard]] Environment read_archive(const fs::path& archive, const InstallPython& install_python);

struct Pex {
  fs::path folder;
  Version python;  ///< Empty where its wheels are all pure.
};

[[nodiscard]] Pex open_pex(const fs::path& path);
/// The wheels that suit the environment, and the PEX's own code.
void add_pex(Environment& environment, const Pex& pex);

}  // namespace envship::installed
