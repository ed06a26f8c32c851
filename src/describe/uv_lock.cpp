// uv.lock. Its format is uv's own affair, so only uv picks the packages from it.
#include "base/hash.hpp"
#include "cache/cache.hpp"
#include "describe/formats.hpp"
#include "document/documents.hpp"

namespace envship::describe {
namespace {

Json outline_of_uv_lock(const Json& lock) {
  Json outline{{"requires-python", lock.value("requires-python", "")}, {"locked-for", Json::object()}};
  for (const Json& package : at_path(lock, "/package")) {
    if (!package.contains("metadata")) continue;  // Which only a local project has.
    Json& names = outline["locked-for"][package.value("name", "")] = Json::array();
    for (const Json& dependency : at_path(package, "/dependencies")) names.push_back(dependency.at("name"));
  }
  return outline;
}

void read_uv_lock(const fs::path& file, const Choices&, Description& into) {
  // A lock of a few hundred packages takes longer to parse than all the rest of a submit.
  const std::string text = read_text(file);
  const Json outline = cache::memo(key_of("outline of uv.lock", text),
                                   [&] { return outline_of_uv_lock(parse_toml(text, file.native())); });
  into.requirements.requires_python = outline.at("requires-python");
  into.locked_for = outline.at("locked-for");
  into.lock = {LockFile::Syntax::uv, file};
}

}  // namespace

const Format uv_lock_format{.recognises = [](const fs::path&, std::string_view name) { return name == "uv.lock"; },
                            .read = read_uv_lock,
                            .has_extras_and_groups = true,
                            .is_lock = true};

}  // namespace envship::describe
