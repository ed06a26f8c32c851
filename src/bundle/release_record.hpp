// What makes a published manifest a release. docs/formats.md has the format.
#pragma once

#include "bundle/manifest.hpp"

namespace envship::bundle {

struct ReleaseRecord {
  // What was built. These make its address, so the same input gives the same one whoever publishes it.
  std::string manifest;  ///< Its id.
  Json entry;            ///< The entry point, which the project's code reads.
  std::string commit;    ///< Empty outside git.
  bool clean = false;    ///< Everything that went in is as that commit has it.

  // Of its first publication.
  std::string by;
  std::int64_t at = 0;  ///< In seconds since 1970.
  Version spark;
  std::string pyspark_pin;

  // What a list of releases shows, so that it need read no manifest.
  std::string name;
  std::uint64_t size = 0;
  std::map<std::string, std::string> packages;

  /// Sixteen hex digits.
  [[nodiscard]] std::string id() const;
};

/// "1a2b3c4", with "+changes" unless it is clean. Empty outside git.
[[nodiscard]] std::string short_commit(const ReleaseRecord& record);
/// "0123456789abcdef (daily.py, commit 1a2b3c4)"
[[nodiscard]] std::string summary_of(const ReleaseRecord& record);

[[nodiscard]] std::string serialize(const ReleaseRecord& record);
/// `origin` names the record in errors.
[[nodiscard]] ReleaseRecord parse_release_record(std::string_view text, std::string_view origin);

}  // namespace envship::bundle
