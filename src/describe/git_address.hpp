#pragma once

#include <string>

namespace envship::describe {

struct GitAddress {
  std::string url;       ///< Without "git+".
  std::string revision;  ///< The branch, tag or commit that was asked for.
  std::string commit;    ///< Where a lock has added it.
  std::string subdirectory;

  /// Whether both name one folder of one repository, however they spell it.
  [[nodiscard]] bool is_same_place(const GitAddress& other) const;
};

/// Takes pip's "git+URL@REVISION#subdirectory=PATH", and the "git+URL?tag=TAG#COMMIT" of uv's and pixi's locks.
[[nodiscard]] GitAddress parse_git_address(std::string_view text);

}  // namespace envship::describe
