// The indexes that a Pipfile or a project file declares for itself. Each tool has its own rules for them.
#pragma once

#include <map>

#include "base/text.hpp"

namespace envship::describe {

struct Index {
  std::string name;
  std::string url;           ///< Empty for the public index, or the user's mirror of it.
  bool is_explicit = false;  ///< It serves only the packages that name it.
  Strings only_source_of;    ///< Patterns of names that no other index may serve,
  Strings never_source_of;   ///< and of those that this one may not.
};

struct ProjectIndexes {
  enum class Search : std::uint8_t {
    first_index,  ///< The first index that has a package at all decides its versions.
    first_match,  ///< The first that has a suitable version.
    best_match,   ///< The best version among them all.
  };

  std::vector<Index> list;  ///< In the order of the search.
  Search search = Search::first_index;
  std::map<std::string, std::string> homes;  ///< The name of an index, for each package that names one.

  /// The one index that may serve a package, or null where the search decides.
  [[nodiscard]] const Index* home_of(const std::string& package) const;
};

}  // namespace envship::describe
