#pragma once

#include "image/repository.hpp"

namespace envship::image {

struct BaseImage {
  Reference reference;
  std::unique_ptr<Repository> repository;  ///< None for scratch.
  Json manifest;
  Json config;
};

/// Picks the image for `arch` from a manifest list, and refuses one for another processor.
[[nodiscard]] BaseImage open_base(const Reference& reference, const std::string& arch);

/// Throws where the base's C library cannot run binaries that need `glibc`. It looks inside the layers if
/// `may_read_layers`, and otherwise goes by what an earlier look found, or by the image's history.
void require_libc(const BaseImage& base, const Version& glibc, bool may_read_layers);

[[nodiscard]] Blob blob_in(const Json& descriptor);

}  // namespace envship::image
