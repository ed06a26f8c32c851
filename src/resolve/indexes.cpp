#include "resolve/indexes.hpp"

#include "base/machine.hpp"
#include "document/documents.hpp"

namespace envship::resolve {
namespace {

using Settings = std::map<std::string, std::string>;

Settings pip_settings() {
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
  for (const std::string name :
       {"INDEX_URL", "EXTRA_INDEX_URL", "FIND_LINKS", "TRUSTED_HOST", "NO_INDEX", "CERT", "CLIENT_CERT", "PROXY"}) {
    if (const auto value = variable("PIP_" + name)) settings[replace_all(lower(name), "_", "-")] = *value;
  }
  return settings;
}

}  // namespace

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

Variables Indexes::variables() const {
  Variables result;
  const auto add = [&](const std::string& name, Strings values, std::string_view separator) {
    if (values.empty()) return;
    if (const auto own = variable(name)) values.push_back(*own);
    result[name] = join(values, separator);
  };
  add("UV_EXTRA_INDEX_URL", extra, " ");
  add("UV_FIND_LINKS", find_links, ",");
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
  for (const auto* name : {"UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"}) {
    all.append_range(split(variable(name).value_or("")));
  }
  return all;
}

}  // namespace envship::resolve
