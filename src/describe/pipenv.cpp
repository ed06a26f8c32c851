#include "describe/dependency_table.hpp"
#include "describe/pyproject.hpp"
#include "document/documents.hpp"

namespace envship::source {
namespace {

/// Pipfile and its lock differ only in their names for things.
struct PipenvNames {
  const char* settings;
  const char* sources;
  const char* packages;
  const char* development;
};

void add_pipenv(Requirements& requirements, const Json& document, const PipenvNames& names, const fs::path& file,
                const Request& request) {
  const Json& settings = at_path(document, names.settings);
  add_sources(requirements, at_path(settings, names.sources));
  add_table(requirements, at_path(document, names.packages), file);
  for (const auto& group : request.groups)
    add_table(requirements, named_part(document, group == "dev" ? names.development : group, "group", file), file);
  if (const Json& python = at_path(settings, "/requires/python_version"); python.is_string())
    requirements.requires_python = std::format("=={}.*", python.get<std::string>());
}

}  // namespace

void add_pipfile(Requirements& requirements, const fs::path& pipfile, const Request& request) {
  add_pipenv(requirements, read_toml(pipfile), {"", "/source", "/packages", "dev-packages"}, pipfile, request);
}

void add_pipfile_lock(Requirements& requirements, const fs::path& lock, const Request& request) {
  add_pipenv(requirements, read_json(lock), {"/_meta", "/sources", "/default", "develop"}, lock, request);
  // Where the Pipfile has moved on, its new packages are added, and a changed version is a conflict.
  const fs::path pipfile = fs::path(lock).replace_extension();
  if (!fs::exists(pipfile)) return;
  const Json document = read_toml(pipfile);
  for (const auto& [name, version] : at_path(document, "/packages").items()) {
    const bool is_locked = std::ranges::contains(requirements.wanted, normal_name(name),
                                                 [](const auto& line) { return name_in(line.text); });
    if (version.is_string() || !is_locked) add_table(requirements, {{name, version}}, pipfile);
  }
}

}  // namespace envship::source
