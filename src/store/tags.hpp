// A tag is the list of its moves, each an object whose name says all that it did. So one listing reads every tag, and
// no store need replace an object or compare and swap one.
//
// A move takes the number after the last that its author saw. Two people who saw the same take the same number, and
// then the move whose name sorts last counts, for every reader alike.
#pragma once

#include "store/releases.hpp"

namespace envship::store {

struct Move {
  Object object;
  std::uint64_t number = 0;
  std::string action;  ///< "tag", "rollback" or "untag".
  ReleaseAddress release;
  bool is_overtaken = false;  ///< By another move of its number.
};

struct Tag {
  std::string name;         ///< Such as "daily:prod".
  std::vector<Move> moves;  ///< The oldest first.

  /// Nothing once the tag has been removed.
  [[nodiscard]] std::optional<ReleaseAddress> release() const;
  /// Where a rollback leads. It undoes the last tagging that stands, so a second one goes further back.
  [[nodiscard]] std::optional<ReleaseAddress> previous() const;
  /// What `store gc` keeps for it: those two, and a release that it has just been rolled back from.
  [[nodiscard]] std::vector<ReleaseAddress> kept() const;
};

[[nodiscard]] bool is_tag_name(const std::string& word);
void require_tag_name(const std::string& word);

[[nodiscard]] std::vector<Tag> list_tags(Store& store);
/// With no moves if it has never been set.
[[nodiscard]] Tag read_tag(Store& store, const std::string& name);
/// Throws unless it names a release now.
[[nodiscard]] Tag existing_tag(Store& store, const std::string& name);
[[nodiscard]] std::string author_of(Store& store, const Move& move);

// These take the tag as it was read, and throw if someone else's move has won over theirs.
void move_tag(Store& store, const Tag& tag, const ReleaseAddress& release);
[[nodiscard]] ReleaseAddress roll_back(Store& store, const Tag& tag);
void remove_tag(Store& store, const Tag& tag);

}  // namespace envship::store
