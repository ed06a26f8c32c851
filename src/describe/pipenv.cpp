#include "base/hash.hpp"
#include "base/text.hpp"
#include "describe/dependency_table.hpp"
#include "describe/formats.hpp"
#include "document/documents.hpp"
#include "environment/environment.hpp"

namespace envship::describe {
namespace {

/// Pipfile and its lock differ only in their names for things.
struct PipenvNames {
  const char* settings;
  const char* sources;
  const char* packages;
  const char* development;
};

/// Pipenv takes $NAME as well as ${NAME}.
std::string with_braces(const std::string& url) {
  std::string result = cut(url, "$").first;
  for (const auto part : url | std::views::split('$') | std::views::drop(1)) {
    const std::string_view text(part);
    const auto in_name = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    const auto size = static_cast<std::size_t>(std::ranges::find_if_not(text, in_name) - text.begin());
    result += size == 0 ? std::format("${}", text) : std::format("${{{}}}{}", text.substr(0, size), text.substr(size));
  }
  return result;
}

/// Pipenv searches only its first source. Any other serves the packages that name it.
void add_pipenv_sources(Requirements& requirements, const Json& sources) {
  for (Json source : sources) {
    source["url"] = with_braces(source.value("url", ""));
    Index index = index_from(source, requirements);
    index.is_explicit = !requirements.indexes.list.empty();
    requirements.indexes.list.push_back(std::move(index));
  }
}

void add_pipenv(Requirements& requirements, const Json& document, const PipenvNames& names, const fs::path& file,
                const Choices& choices) {
  const Json& settings = at_path(document, names.settings);
  add_pipenv_sources(requirements, at_path(settings, names.sources));
  add_table(requirements, at_path(document, names.packages), file);
  for (const auto& group : choices.groups) {
    add_table(requirements,
              group == "dev" ? at_path(document, names.development) : named_part(document, group, "group", file), file);
  }
  for (const auto* key : {"/requires/python_version", "/requires/python_full_version"}) {
    // A bare "3" asks for nothing.
    if (const Json& python = at_path(settings, key); python.is_string() && python.get<std::string>().contains('.'))
      requirements.requires_python = std::format("=={}.*", python.get<Version>().series().str());
  }
  requirements.python_is_only_usual = true;
}

void read_pipfile(const fs::path& pipfile, const Choices& choices, Description& into) {
  add_pipenv(into.requirements, read_toml(pipfile), {"", "/source", "/packages", "/dev-packages"}, pipfile, choices);
}

bool has_hash_of_its_pipfile(const fs::path& lock) {
  const fs::path path = fs::path(lock).replace_extension();
  if (!fs::exists(path)) return false;
  Json pipfile = read_toml(path);
  const Json meta = read_json(lock).value("_meta", Json::object());
  const auto take = [&](const char* key, const Json& otherwise) {
    const Json value = pipfile.value(key, otherwise);
    pipfile.erase(key);
    return value;
  };
  Json hashed{
      {"_meta",
       {{"sources", take("source", at_path(meta, "/sources"))}, {"requires", take("requires", Json::object())}}},
      {"default", take("packages", Json::object())},
      {"develop", take("dev-packages", Json::object())}};
  for (const auto* key : {"scripts", "pipenv", "pipfile"}) pipfile.erase(key);
  hashed.update(pipfile);
  return at_path(meta, "/hash/sha256") == sha256_hex(hashed.dump(-1, ' ', true));
}

void read_pipfile_lock(const fs::path& lock, const Choices& choices, Description& into) {
  Requirements& requirements = into.requirements;
  add_pipenv(requirements, read_json(lock), {"/_meta", "/sources", "/default", "/develop"}, lock, choices);
  for (const auto& line : requirements.wanted) {
    const auto [name, version] = cut(cut(line.text, ";").first, "==");
    const Index* home = requirements.indexes.home_of(name_in(name));
    if (!name.contains('/') && !requirements.indexes.list.empty())
      into.locked_indexes[name_in(name)] = (home != nullptr ? *home : requirements.indexes.list.front()).url;
    const bool is_named = !cut(name, "@").first.contains('/');
    if (!name.contains('/')) {
      into.pins.append_range(parse_entries({{{"name", name_in(name)}, {"version", trim(version)}}}));
    } else {
      const std::string location(trim(is_named ? cut(line.text, "@").second : line.text));
      into.pins.push_back(
          locked_at(is_named ? name_in(name) : "", "", split(location, " [").front(), "", lock.parent_path()));
      // The lock has the commit in place of the branch that was asked for, so only its hash shows that they agree.
      if (location.starts_with("git+") && has_hash_of_its_pipfile(lock)) requirements.replaced.insert(name_in(name));
    }
  }
}

std::optional<LockBeside> lock_of_pipfile(const fs::path& pipfile) {
  return LockBeside{&pipfile_lock_format, pipfile.native() + ".lock"}.if_there();
}

}  // namespace

const Format pipfile_format{.usual_names = {"pipfile"},
                            .recognises = [](const fs::path&, std::string_view name) { return name == "pipfile"; },
                            .read = read_pipfile,
                            .has_extras_and_groups = true,
                            .lock_beside = lock_of_pipfile};

const Format pipfile_lock_format{
    .usual_names = {"pipfile.lock"},
    .recognises = [](const fs::path&, std::string_view name) { return name == "pipfile.lock"; },
    .read = read_pipfile_lock,
    .has_extras_and_groups = true,
    .is_lock = true};

}  // namespace envship::describe
