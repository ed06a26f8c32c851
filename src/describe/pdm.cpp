#include "describe/pdm.hpp"

#include "describe/dependency_table.hpp"
#include "describe/formats.hpp"
#include "describe/lock_outline.hpp"
#include "describe/pins.hpp"
#include "document/documents.hpp"
#include "environment/environment.hpp"
#include "net/url.hpp"

namespace envship::describe {
namespace {

Strings name_patterns(const Json& source, const char* key) {
  return source.value(key, Strings()) | std::views::transform(normal_name) | std::ranges::to<Strings>();
}

void add_pdm_sources(Requirements& requirements, const Json& pdm) {
  std::vector<Index>& list = requirements.indexes.list;
  for (const Json& source : at_path(pdm, "/source")) {
    Index index = index_from(source, requirements);
    index.only_source_of = name_patterns(source, "include_packages");
    index.never_source_of = name_patterns(source, "exclude_packages");
    if (source.value("type", "") == "find_links") {
      requirements.index_options.emplace_back("find-links", index.url);
    } else {
      list.push_back(std::move(index));
    }
  }
  if (list.empty()) return;
  if (!std::ranges::contains(list, "pypi", &Index::name)) list.insert(list.begin(), {.name = "pypi"});
  using enum ProjectIndexes::Search;
  requirements.indexes.search = at_path(pdm, "/resolution/respect-source-order") == true ? first_match : best_match;
  // A package that only a dependency asks for is looked for before its home is known. It must be found there first,
  // or a stranger's source distribution of that name would be built to learn its metadata.
  const auto rank = [](const Index& index) {
    return std::pair(index.only_source_of.empty(), !index.never_source_of.empty());
  };
  if (std::ranges::any_of(list, [&](const Index& index) { return rank(index) != rank({}); })) {
    std::ranges::stable_sort(list, {}, rank);
    requirements.indexes.search = first_match;
  }
}

Pin pdm_pin(const Json& package) {
  Pin pin{.name = normal_name(package.value("name", "")),
          .version = package.value("version", ""),
          .location = package.value("path", package.value("url", ""))};
  pin.set_files(at_path(package, "/files"));
  if (package.contains("marker")) pin.condition["markers"] = package["marker"];
  if (package.contains("git")) {
    const std::string revision = package.value("ref", "");
    pin.vcs = {
        {"url", package["git"]}, {"commit-id", package.value("revision", revision)}, {"requested-revision", revision}};
    if (package.contains("subdirectory")) pin.vcs["subdirectory"] = package["subdirectory"];
  }
  return pin;
}

Json pdm_pins(const Json& lock) {
  std::vector<Pin> pins;
  for (const Json& package : at_path(lock, "/package")) {
    if (!package.contains("extras")) pins.push_back(pdm_pin(package));  // It has an entry without them too.
  }
  return pins;
}

void read_pdm_lock(const fs::path& file, const Choices& choices, Description& into) {
  pyproject_format.read(file.parent_path() / "pyproject.toml", choices, into);
  std::vector<Pin> pins = outline_of_lock(file, pdm_pins);
  for (Pin& pin : pins) pin.location = with_project_root(pin.location, file.parent_path());
  add_pins(pins, file, into);
}

}  // namespace

const Format pdm_lock_format{.recognises = [](const fs::path&, std::string_view name) { return name == "pdm.lock"; },
                             .read = read_pdm_lock,
                             .has_extras_and_groups = true,
                             .is_lock = true};

void add_pdm_settings(Requirements& requirements, const Json& pdm) {
  if (!pdm.is_object()) return;
  add_pdm_sources(requirements, pdm);
  for (const auto& [name, value] : at_path(pdm, "/resolution/overrides").items()) {
    const std::string text = value;
    requirements.overrides.push_back(requirement_from(name, text.contains("://") ? Json{{"url", text}} : value));
  }
  for (const Json& name : at_path(pdm, "/resolution/excludes"))
    requirements.excludes.push_back(name_in(name.get<std::string>()));
  if (at_path(pdm, "/resolution/allow-prereleases") == true) requirements.add("--pre", "", {});
}

bool add_pdm_group(Requirements& requirements, const Json& document, const std::string& group, const fs::path& file) {
  const Json& groups = at_path(document, "/tool/pdm/dev-dependencies");
  if (!groups.contains(group)) return false;
  for (const Json& line : groups[group])
    requirements.add(with_project_root(line, file.parent_path()), file, file.parent_path());
  return true;
}

std::string with_project_root(const std::string& line, const fs::path& folder) {
  return replace_all(replace_all(line, "file:///${PROJECT_ROOT}", net::file_url(folder)), "{root:uri}",
                     net::file_url(folder));
}

}  // namespace envship::describe
