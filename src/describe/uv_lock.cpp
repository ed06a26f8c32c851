// uv.lock. Its format is uv's own affair, so only uv reads the packages.
#include "describe/formats.hpp"
#include "document/documents.hpp"

namespace envship::describe {

const Format uv_lock_format{.recognises = [](const fs::path&, std::string_view name) { return name == "uv.lock"; },
                            .read =
                                [](const fs::path& file, const Choices&, Description& into) {
                                  into.requirements.requires_python = read_toml(file).value("requires-python", "");
                                  into.lock = {LockFile::Syntax::uv, file};
                                },
                            .has_extras_and_groups = true};

}  // namespace envship::describe
