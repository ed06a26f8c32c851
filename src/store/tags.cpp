#include "store/tags.hpp"

#include "base/hash.hpp"
#include "base/machine.hpp"
#include "store/publish.hpp"

namespace envship::store {
namespace {

std::string folder_of_tag(const std::string& name) { return "tags/" + replace_all(name, ":", "/"); }

/// From tags/NAME/TAG/NUMBER-RANDOM-ACTION-MANIFEST-RELEASE.json.
std::optional<Move> parse_move(const Object& object) {
  const fs::path path = object.name;
  const Strings parts = split(path.stem().native(), "-");
  const bool is_move = std::ranges::distance(path) == 4 && path.extension() == ".json" && parts.size() == 5 &&
                       to_number(parts[0]) && one_of(parts[2], {"tag", "rollback", "untag"}) &&
                       is_sha256_hex(parts[3]) && is_hex(parts[4], 16);
  if (!is_move) return std::nullopt;
  return Move{object, *to_number(parts[0]), parts[2], {parts[3], parts[4]}};
}

std::vector<Tag> tags_under(Store& store, const std::string& folder) {
  std::vector<Object> objects = store.list(folder);
  std::ranges::sort(objects, {}, &Object::name);
  std::vector<Tag> tags;
  for (const Object& object : objects) {
    auto move = parse_move(object);
    if (!move) continue;
    const Strings folders = split(object.name, "/");
    const std::string name = folders[1] + ":" + folders[2];
    if (tags.empty() || tags.back().name != name) tags.push_back({name});
    std::vector<Move>& moves = tags.back().moves;
    if (!moves.empty()) moves.back().is_overtaken = moves.back().number == move->number;
    moves.push_back(*std::move(move));
  }
  return tags;
}

/// The lease keeps a collector that starts from now on away from the release, and waits for one that is at work.
void secure_release(Store& store, const ReleaseAddress& release) {
  note_use(store, release.manifest);
  std::ignore = fetch_release(store, release);
}

void add_move(Store& store, const Tag& tag, std::string_view action, const ReleaseAddress& release) {
  const std::uint64_t number = tag.moves.empty() ? 1 : tag.moves.back().number + 1;
  const std::string name = std::format("{}/{:010}-{:.8}-{}-{}-{}.json", folder_of_tag(tag.name), number,
                                       key_of(temporary_name()), action, release.manifest, release.id);
  put_text(store, name, to_text({{"format", 1}, {"by", user_at_host()}}) + "\n");
  const Tag after = read_tag(store, tag.name);
  const auto ours = std::ranges::find(after.moves, name, [](const Move& move) { return move.object.name; });
  const auto wanted = action == "untag" ? std::nullopt : std::optional(release);
  if (ours == after.moves.end() || !ours->is_overtaken || after.release() == wanted) return;
  throw Error("{} moved {} at the same moment, and that move counts", author_of(store, after.moves.back()), tag.name)
      .hint("see `envship release history {}`, and repeat yours if it should win", tag.name);
}

}  // namespace

std::optional<ReleaseAddress> Tag::release() const {
  return moves.empty() || moves.back().action == "untag" ? std::nullopt : std::optional(moves.back().release);
}

std::optional<ReleaseAddress> Tag::previous() const {
  std::vector<ReleaseAddress> standing;
  for (const Move& move : moves | std::views::filter(std::not_fn(&Move::is_overtaken))) {
    if (move.action == "tag" && (standing.empty() || standing.back() != move.release)) standing.push_back(move.release);
    if (move.action == "rollback" && !standing.empty()) standing.pop_back();
  }
  return standing.size() < 2 ? std::nullopt : std::optional(standing[standing.size() - 2]);
}

std::vector<ReleaseAddress> Tag::kept() const {
  if (!release()) return {};
  std::vector<ReleaseAddress> releases{*release()};
  if (const auto before = previous()) releases.push_back(*before);
  for (const Move& move : moves) {
    if (move.number + 1 >= moves.back().number) releases.push_back(move.release);
  }
  return releases;
}

bool is_tag_name(const std::string& word) {
  const auto is_part = [](const std::string& part) {
    return part.size() <= 100 && matches_glob(part, "[A-Za-z0-9]*") && !matches_glob(part, "*[!A-Za-z0-9._-]*");
  };
  const auto [job, stage] = cut(word, ":");
  return is_part(job) && is_part(stage);
}

void require_tag_name(const std::string& word) {
  if (!is_tag_name(word))
    throw Error("`{}` is not a tag", word)
        .hint("write it as NAME:TAG, such as daily:prod, each up to 100 letters, digits, dots, dashes and underscores");
}

std::vector<Tag> list_tags(Store& store) { return tags_under(store, "tags"); }

Tag read_tag(Store& store, const std::string& name) {
  require_tag_name(name);
  const std::vector<Tag> tags = tags_under(store, folder_of_tag(name));
  return tags.empty() ? Tag{name} : tags.front();
}

Tag existing_tag(Store& store, const std::string& name) {
  if (Tag tag = read_tag(store, name); tag.release()) return tag;
  Strings names;
  for (const Tag& tag : list_tags(store)) {
    if (tag.release()) names.push_back(tag.name);
  }
  Error error("{} has no tag {}", store.uri(), name);
  if (names.empty()) throw std::move(error).hint("`envship publish --tag {} JOB` makes it; or check --store", name);
  throw std::move(error).hint("did you mean `{}`? `envship release list` shows every tag", closest(name, names));
}

std::string author_of(Store& store, const Move& move) {
  const Json record = Json::parse(get_text(store, move.object.name).value_or(""), nullptr, false);
  return record.is_object() ? record.value("by", "") : "";
}

void move_tag(Store& store, const Tag& tag, const ReleaseAddress& release) {
  secure_release(store, release);
  if (tag.release() != release) add_move(store, tag, "tag", release);
}

ReleaseAddress roll_back(Store& store, const Tag& tag) {
  const auto previous = tag.previous();
  if (!previous)
    throw Error("{} has no earlier release to return to", tag.name)
        .hint("`envship release tag RELEASE {}` sets it to any release", tag.name);
  secure_release(store, *previous);
  add_move(store, tag, "rollback", *previous);
  return *previous;
}

void remove_tag(Store& store, const Tag& tag) { add_move(store, tag, "untag", tag.release().value()); }

}  // namespace envship::store
