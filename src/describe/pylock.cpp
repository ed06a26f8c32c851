// pylock.toml, the standard lock (PEP 751).
#include "describe/formats.hpp"
#include "describe/lock_outline.hpp"
#include "document/documents.hpp"

namespace envship::describe {
namespace {

void read_pylock(const fs::path& file, const Choices&, Description& into) {
  const Json lock = outline_of_lock(file, [](Json whole) {
    whole["packages"] = outline_of_packages(at_path(whole, "/packages"));
    return whole;
  });
  note_locked(into, lock.at("packages"));
  into.requirements.requires_python = lock.value("requires-python", "");
  if (const Json& names = at_path(lock, "/tool/envship/locked-for"); names.is_array()) into.locked_for[""] = names;
  if (const Json& models = at_path(lock, "/tool/envship/models"); models.is_object()) into.models = models;
  into.indexes_digest = lock.value(Json::json_pointer("/tool/envship/indexes"), "");
  into.lock = {LockFile::Syntax::pylock, file};
}

}  // namespace

const Format pylock_format{.usual_names = {"pylock.toml"},
                           .recognises =
                               [](const fs::path& file, std::string_view name) {
                                 return name.ends_with(".toml") && read_toml(file).contains("lock-version");
                               },
                           .read = read_pylock,
                           .has_extras_and_groups = true,
                           .is_lock = true};

}  // namespace envship::describe
