// Work is done once for each package. Its fingerprint leads to its contents' key, and that to the encoded file. So
// an untouched package is never read, and one that was only touched is read but not compressed.
#pragma once

#include "environment/contents.hpp"

namespace envship::output {

struct Encoding {
  std::string key;  ///< The format and its settings.
  /// Writes the contents, and returns what the format must know later. "name" may choose the file's name.
  std::function<Json(const Contents& contents, const Fd& to)> write;
};

struct Encoded {
  fs::path file;
  Json facts;
  Summary summary;
  bool reused = true;
};

[[nodiscard]] std::vector<Encoded> encode_packages(std::span<const Package> packages, const Environment& environment,
                                                   const Selection& selection, const Encoding& encoding);

/// What a command says when it is done.
struct Statistics {
  Summary summary;
  std::size_t packages = 0;
  std::size_t reused = 0;
  std::vector<std::pair<std::uint64_t, std::string>> sizes;  ///< Of each package, unpacked.

  void add(const Package& package, const Summary& contents, bool was_reused);
};

/// A manifest with everything but its layers.
[[nodiscard]] bundle::Manifest describe(const Environment& environment, std::span<const Summary> summaries);

}  // namespace envship::output
