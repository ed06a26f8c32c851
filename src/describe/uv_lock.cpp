// uv.lock. Its format is uv's own affair, so only uv picks the packages from it.
#include "describe/formats.hpp"
#include "describe/lock_outline.hpp"
#include "document/documents.hpp"

namespace envship::describe {
namespace {

Json outline_of_uv_lock(const Json& lock) {
  Json outline{{"requires-python", lock.value("requires-python", "")},
               {"locked-for", Json::object()},
               {"indexes", Json::object()},
               {"parts", Json::array()},
               {"packages", outline_of_packages(at_path(lock, "/package"))}};
  for (const Json& package : at_path(lock, "/package")) {
    if (const Json& index = at_path(package, "/source/registry");
        index.is_string() && index.get<std::string>().contains("://"))
      outline["indexes"][package.value("name", "")] = index;
    if (!package.contains("metadata")) continue;  // Which only a local project has.
    for (const auto* parts : {"/optional-dependencies", "/dev-dependencies"}) {
      for (const auto& [name, lines] : at_path(package, parts).items()) outline["parts"].push_back(name);
    }
    Json& names = outline["locked-for"][package.value("name", "")] = Json::array();
    for (const Json& dependency : at_path(package, "/dependencies")) names.push_back(dependency.at("name"));
  }
  return outline;
}

void read_uv_lock(const fs::path& file, const Choices&, Description& into) {
  const Json outline = outline_of_lock(file, outline_of_uv_lock);
  note_locked(into, outline.at("packages"));
  into.requirements.requires_python = outline.at("requires-python");
  into.locked_for = outline.at("locked-for");
  into.locked_indexes = outline.at("indexes");
  into.locked_parts = outline.at("parts");
  into.lock = {LockFile::Syntax::uv, file};
}

}  // namespace

const Format uv_lock_format{.recognises = [](const fs::path&, std::string_view name) { return name == "uv.lock"; },
                            .read = read_uv_lock,
                            .has_extras_and_groups = true,
                            .is_lock = true};

}  // namespace envship::describe
