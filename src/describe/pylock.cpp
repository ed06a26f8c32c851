// pylock.toml, the standard lock (PEP 751).
#include "describe/formats.hpp"
#include "document/documents.hpp"

namespace envship::describe {

const Format pylock_format{.usual_names = {"pylock.toml"},
                           .recognises =
                               [](const fs::path& file, std::string_view name) {
                                 return name.ends_with(".toml") && read_toml(file).contains("lock-version");
                               },
                           .read =
                               [](const fs::path& file, const Choices&, Description& into) {
                                 into.requirements.requires_python = read_toml(file).value("requires-python", "");
                                 into.lock = {LockFile::Syntax::pylock, file};
                               },
                           .has_extras_and_groups = true};

}  // namespace envship::describe
