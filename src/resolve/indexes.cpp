#include "resolve/indexes.hpp"

#include "base/hash.hpp"
#include "base/helpers.hpp"
#include "base/machine.hpp"
#include "base/walk.hpp"
#include "cache/cache.hpp"
#include "describe/uv_settings.hpp"
#include "document/documents.hpp"
#include "environment/environment.hpp"
#include "net/url.hpp"

namespace envship::resolve {
namespace {

using Settings = std::map<std::string, std::string>;

Settings read_pip_settings() {
  const auto named = variable("PIP_CONFIG_FILE");
  std::map<std::string, Settings> sections;
  for (const fs::path& path :
       {fs::path("/etc/xdg/pip/pip.conf"), fs::path("/etc/pip.conf"), expand_home("~/.pip/pip.conf"),
        settings_folder() / "pip/pip.conf", fs::path(variable("VIRTUAL_ENV").value_or("/etc")) / "pip.conf",
        fs::path(named.value_or(""))}) {
    if (named == "/dev/null") break;
    for (const auto& [section, values] : read_ini(path)) {
      for (const auto& [option, value] : values)
        sections[lower(section)][replace_all(trim(option, "-"), "_", "-")] = value;
    }
  }
  Settings settings = sections["install"];
  settings.merge(sections["global"]);
  for (const std::string name : {"INDEX_URL", "EXTRA_INDEX_URL", "FIND_LINKS", "TRUSTED_HOST", "NO_INDEX", "CERT",
                                 "CLIENT_CERT", "PROXY", "CONSTRAINT", "BUILD_CONSTRAINT"}) {
    if (const auto value = variable("PIP_" + name)) settings[replace_all(lower(name), "_", "-")] = *value;
  }
  return settings;
}

const Settings& pip_settings() {
  static const Settings settings = read_pip_settings();
  return settings;
}

/// The address that uv uses when nothing names another.
std::string public_index(const fs::path& python) {
  const fs::path uv = helper("bin/uv");
  return cache::memo(key_of("public index", stamp_of(uv)), [&] {
    const Command ask{.arguments = {uv, "pip", "compile", "--no-config", "--no-cache", "--no-header",
                                    "--emit-index-url", "--python", python, "/dev/null"},
                      .inherit_variables = false};
    return split(run_or_throw(ask, "ask uv for its default index")).at(1);
  });
}

/// A project that names the public index means its packages, and the user may reach those only through a mirror.
void adopt_projects(Indexes& indexes, const std::string& public_url) {
  const auto mirror = variable("PIPENV_PYPI_MIRROR")
                          .or_else([&] { return indexes.main.empty() ? std::nullopt : std::optional(indexes.main); })
                          .or_else([] { return variable("UV_DEFAULT_INDEX"); })
                          .or_else([] { return variable("UV_INDEX_URL"); });
  Strings searched;
  for (describe::Index& index : indexes.project.list) {
    if (index.url.empty() || trim(index.url, "/") == public_url) {
      index.url = mirror.value_or(public_url);
    } else if (!index.is_explicit) {
      indexes.are_the_projects = true;
    }
    if (!index.is_explicit) searched.push_back(index.url);
  }
  if (!indexes.are_the_projects) {
    // The machine's settings stand for the public index, also where a package names that.
    const auto is_searched = [&](const auto& home) { return !indexes.project.home_of(home.first)->is_explicit; };
    std::erase_if(indexes.project.homes, [&](const auto& home) {
      return indexes.project.home_of(home.first) == nullptr || is_searched(home);
    });
    if (!searched.empty() && mirror) indexes.main = *mirror;
    return;
  }
  indexes.main = searched.back();  // uv comes to its default index last.
  indexes.extra.assign(searched.begin(), searched.end() - 1);
  indexes.find_links.clear();
  indexes.no_index = false;
}

/// pip's settings reach uv as variables, which would outrank the indexes that a project declares for uv.
void yield_to_uvs_settings(Indexes& indexes, const fs::path& folder) {
  for (const fs::path& above : enclosing_folders(folder)) {
    for (const auto& [name, table] : {std::pair{"uv.toml", ""}, {"pyproject.toml", "/tool/uv"}}) {
      if (!try_read_file(above / name).value_or("").contains("index")) continue;
      const auto declared = describe::indexes_in_uv_settings(at_path(read_toml(above / name), table));
      if (declared.empty()) continue;
      const bool has_default = std::ranges::none_of(declared, &std::string::empty, &describe::Index::url);
      if (!has_default && std::ranges::count(declared, false, &describe::Index::is_explicit) == 1) continue;
      if (has_default) indexes.main.clear();
      indexes.extra.clear();
      indexes.find_links.clear();
      indexes.no_index = false;
    }
  }
}

}  // namespace

std::string pip_setting(const std::string& option) {
  return pip_settings().contains(option) ? pip_settings().at(option) : "";
}

void Indexes::set(std::string_view option, const std::string& value) {
  if (option == "index-url") {
    main = value;
  } else if (option == "extra-index-url") {
    extra.append_range(split(value));
  } else if (option == "find-links") {
    find_links.push_back(value);
  } else if (option == "trusted-host") {
    trusted_hosts.append_range(split(value));
  } else if (option == "no-index") {
    no_index = !one_of(lower(value), {"0", "false", "no", "off"});
  } else if (option == "cert") {
    certificate = expand_home(value);
  } else if (option == "client-cert") {
    client_certificate = expand_home(value);
  } else if (option == "proxy") {
    proxy = value;
  }
}

Indexes Indexes::from_pip_settings() {
  Indexes indexes;
  for (const auto& [option, value] : pip_settings()) {
    if (option != "find-links") {
      indexes.set(option, value);
      continue;
    }
    for (const std::string& place : split(value)) {
      // pip passes over a folder that does not exist, and uv would stop.
      if (place.contains("://")) indexes.set(option, place);
      if (fs::exists(expand_home(place))) indexes.set(option, full_path(expand_home(place)));
    }
  }
  if (variable("UV_DEFAULT_INDEX") || variable("UV_INDEX_URL")) indexes.main.clear();
  return indexes;
}

Indexes Indexes::of(const describe::Requirements& requirements, const fs::path& python) {
  Indexes indexes = from_pip_settings();
  indexes.project = requirements.indexes;
  yield_to_uvs_settings(indexes, requirements.folder);
  if (!indexes.project.list.empty()) adopt_projects(indexes, public_index(python));
  for (const auto& [option, value] : requirements.index_options) indexes.set(option, value);
  return indexes;
}

Strings Indexes::arguments() const {
  using enum describe::ProjectIndexes::Search;
  Strings arguments;
  if (no_index) arguments.emplace_back("--no-index");
  if (!are_the_projects) return arguments;
  arguments.emplace_back("--no-config");
  if (project.search != first_index && !variable("UV_INDEX_STRATEGY"))
    arguments.push_back(
        std::format("--index-strategy=unsafe-{}-match", project.search == best_match ? "best" : "first"));
  return arguments;
}

std::optional<std::string> Indexes::as_project(const Strings& lines) const {
  const auto name_for_uv = [&](const describe::Index& index) {
    return std::format("index-{}", &index - project.list.data());
  };
  Json dependencies = Json::array();
  Json settings;
  for (const std::string& line : lines) {
    const describe::Index* home = cut(line, ";").first.contains('/') ? nullptr : project.home_of(name_in(line));
    if (home == nullptr) continue;
    dependencies.push_back(line);
    settings["sources"][name_in(line)] = {{"index", name_for_uv(*home)}};
  }
  if (dependencies.empty()) return std::nullopt;
  for (const describe::Index& index : project.list)
    settings["index"].push_back({{"name", name_for_uv(index)}, {"url", index.url}, {"explicit", true}});
  return to_toml({{"project", {{"name", "your-project"}, {"version", "0"}, {"dependencies", dependencies}}},
                  {"tool", {{"uv", settings}}}});
}

Strings Indexes::searched() const {
  Strings places = find_links;
  if (no_index) return places;
  places.append_range(extra);
  places.push_back(main.empty() ? "the default index" : main);
  return places;
}

Variables Indexes::variables() const {
  Variables result;
  if (are_the_projects)
    result = {{"UV_INDEX", std::nullopt}, {"UV_EXTRA_INDEX_URL", std::nullopt}, {"UV_FIND_LINKS", std::nullopt}};
  const auto add = [&](const std::string& name, Strings values, std::string_view separator) {
    if (values.empty()) return;
    if (const auto own = variable(name); own && !result.contains(name)) values.push_back(*own);
    result[name] = join(values, separator);
  };
  // uv would split a folder's name at a comma, and end it at a "#".
  const auto escaped = [](const std::string& place) { return place.starts_with('/') ? net::file_url(place) : place; };
  add("UV_EXTRA_INDEX_URL", extra, " ");
  add("UV_FIND_LINKS", find_links | std::views::transform(escaped) | std::ranges::to<Strings>(), ",");
  add("UV_INSECURE_HOST", trusted_hosts, " ");
  if (!main.empty()) result.insert({{"UV_DEFAULT_INDEX", main}, {"UV_INDEX_URL", std::nullopt}});
  if (!certificate.empty()) result["SSL_CERT_FILE"] = certificate;
  if (!client_certificate.empty()) result["SSL_CLIENT_CERT"] = client_certificate;
  if (!proxy.empty()) result.insert({{"HTTP_PROXY", proxy}, {"HTTPS_PROXY", proxy}});
  return result;
}

bool Indexes::are_all_folders() const {
  return no_index && !find_links.empty() && !variable("UV_FIND_LINKS") &&
         std::ranges::all_of(find_links, [](const std::string& place) { return place.starts_with('/'); });
}

Strings Indexes::addresses() const {
  Strings all{main};
  all.append_range(extra);
  all.append_range(find_links);
  all.append_range(project.list | std::views::transform(&describe::Index::url));
  for (const auto* name : {"UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"}) {
    all.append_range(split(variable(name).value_or("")));
  }
  return all;
}

}  // namespace envship::resolve
