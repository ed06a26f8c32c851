#include "describe/requirements.hpp"

#include "base/hash.hpp"
#include "base/secrets.hpp"
#include "describe/formats.hpp"
#include "describe/other_systems.hpp"
#include "describe/source_tree.hpp"
#include "document/documents.hpp"
#include "environment/environment.hpp"
#include "net/url.hpp"

namespace envship::describe {
namespace {

constexpr int deepest_include = 32;
constexpr std::size_t most_lines = 100'000;

std::string_view without_comment(std::string_view line) {
  if (trim(line).starts_with('#')) return {};
  return trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
}

/// Splits "--name=value", "--name value" and "-nvalue", and spells the name in full.
std::pair<std::string, std::string> split_option(std::string_view line) {
  static const std::map<char, std::string> short_names{
      {'r', "requirement"}, {'c', "constraint"}, {'e', "editable"}, {'i', "index-url"}, {'f', "find-links"}};
  if (!line.starts_with("--")) {
    const auto name = short_names.find(line.size() > 1 ? line[1] : '-');
    if (name != short_names.end()) return {name->second, std::string(trim(line.substr(2), " \t=\"'"))};
  }
  const std::size_t end = std::min(line.find_first_of(" \t="), line.size());
  return {std::string(trim(line.substr(0, end), "-")), std::string(trim(line.substr(end), " \t=\"'"))};
}

/// pip reads a relative path from the working folder. The file's own folder comes first here, since envship often
/// finds the file by itself.
fs::path locate(const std::string& path, const fs::path& base) {
  const fs::path given = path.starts_with("file:") ? net::path_in_url(path) : fs::path(path);
  return full_path(fs::exists(base / given) || !fs::exists(given) ? base / given : given);
}

bool is_local(std::string_view place) {
  if (place.starts_with("file:")) return true;
  return !place.contains("://") && (starts_with_any(place, {".", "/"}) || place.contains('/') ||
                                    ends_with_any(place, {".whl", ".tar.gz", ".tgz", ".zip", ".tar.bz2"}));
}

/// Each value is joined to its option, since it may start with dashes itself.
std::string with_config_settings_joined(std::string text) {
  for (const auto* spelling : {" --config-settings ", " -C ", " -C"})
    text = replace_all(text, spelling, " --config-settings=");
  return text;
}

/// Splits a requirement from the options that follow it.
std::pair<std::string, std::string> split_requirement(const std::string& text) {
  const std::size_t options = std::min(text.find(" --"), text.size());
  return {std::string(trim(text.substr(0, options))), text.substr(options)};
}

/// A file or a folder on this machine, as a requirement names it.
struct Local {
  fs::path path;
  std::string extras;
};

Local locate_requirement(std::string location, const fs::path& base) {
  const std::string extras = location.ends_with(']') ? location.substr(location.rfind('[')) : "";
  location.resize(location.size() - extras.size());
  const fs::path path = locate(location, base);
  return {fs::exists(path) ? path : locate(cut(location, "#egg=").first, base), extras};
}

std::string name_of_local(const fs::path& path) {
  return fs::is_directory(path) ? SourceTree(path).name() : normal_name(cut(path.filename().native(), "-").first);
}

bool is_index_option(std::string_view option) {
  return one_of(option, {"index-url", "extra-index-url", "find-links", "trusted-host", "no-index", "cert",
                         "client-cert", "proxy"});
}

}  // namespace

std::string expand_variables(std::string_view line, const Environ& variables) {
  std::string result;
  for (std::size_t at = line.find("${"); at != std::string_view::npos && line.substr(at).contains('}');
       at = line.find("${")) {
    const std::size_t end = line.find('}', at) + 1;
    result.append(line.substr(0, at));
    result +=
        variables.get(std::string(line.substr(at + 2, end - at - 3))).value_or(std::string(line.substr(at, end - at)));
    line.remove_prefix(end);
  }
  return result.append(line);
}

const Format requirements_format{
    .usual_names = {"requirements.txt"},
    .recognises = [](const fs::path&, std::string_view) { return false; },
    .read = [](const fs::path& file, const Choices&, Description& into) { into.requirements.add_file(file); }};

void Requirements::add_file(const fs::path& path, Role role) {
  // A file that comes again adds nothing, and files that each include the next twice would never end.
  const auto [entry, is_new] = files.emplace(std::pair(fs::weakly_canonical(path), role), true);
  if (!is_new) return;
  std::string logical;
  std::size_t first = 0;
  for (const auto& [index, line] : std::views::enumerate(lines(read_text(path) + "\n\n"))) {
    if (logical.empty()) first = index + 1;
    // pip joins continued lines with nothing between them, so an address may be broken anywhere.
    const std::string_view content = without_comment(line);
    logical += std::string_view(line).substr(0, content.empty() ? 0 : content.end() - line.data());
    if (content.ends_with('\\')) {
      logical.pop_back();
    } else {
      add(std::exchange(logical, ""), std::format("{}:{}", path, first), path.parent_path(), role);
    }
  }
  entry->second = false;
}

void Requirements::add(std::string_view line, const std::string& place, const fs::path& base, Role role) {
  const std::string text =
      with_config_settings_joined(replace_all(expand_variables(without_comment(line), variables), "\t", " "));
  if (wanted.size() + constraints.size() > most_lines) throw Error("{}: more than {} requirements", place, most_lines);
  if (text.empty()) return;
  if (!text.starts_with('-')) return add_requirement(text, place, base, role);
  for (std::string_view rest = text; !rest.empty();) {
    // What follows an editable requirement belongs to it.
    const std::size_t next = starts_with_any(rest, {"-e", "--editable"})
                                 ? rest.size()
                                 : std::min({rest.find(" --"), rest.find(" -i "), rest.find(" -f "), rest.size()});
    const auto [option, value] = split_option(rest.substr(0, next));
    add_option(option, value, place, base, role);
    rest = trim(rest.substr(next));
  }
}

void Requirements::include(const std::string& option, const std::string& value, const std::string& place,
                           const fs::path& base, Role role) {
  if (!is_local("./" + value) && !value.starts_with("file:")) {
    wanted.push_back({std::format("--{} {}", option, value), place});
    return;
  }
  const fs::path included = locate(value, base);
  if (option == "constraint") role = Role::constraint;
  if (!fs::exists(included)) throw Error("{}: {} does not exist", place, included).hint("correct that path");
  if (const auto known = files.find({fs::canonical(included), role}); known != files.end() && known->second)
    throw Error("{}: {} includes itself", place, included).hint("remove that line");
  if (std::ranges::count(files | std::views::values, true) > deepest_include)
    throw Error("{}: files are included more than {} deep", place, deepest_include).hint("list them in one file");
  add_file(included, role);
}

void Requirements::add_option(const std::string& option, const std::string& value, const std::string& place,
                              const fs::path& base, Role role) {
  if (one_of(option, {"requirement", "constraint"})) {
    include(option, value, place, base, role);
  } else if (option == "editable") {
    add_requirement(value.contains("://") || is_local(value) ? value : "./" + value, place, base, role);
  } else if (option == "find-links" && (!value.contains("://") || value.starts_with("file:"))) {
    index_options.emplace_back(option, locate(value, base));
  } else if (is_index_option(option)) {
    index_options.emplace_back(option, value);
  } else if (one_of(option, {"no-binary", "only-binary"})) {
    for (const auto& name : split(value, ",")) build_arguments.push_back(std::format("--{}={}", option, name));
  } else if (option == "pre") {
    build_arguments.emplace_back("--prerelease=allow");
  } else if (option == "require-hashes") {
    require_hashes = true;
  } else if (!one_of(option, {"prefer-binary", "use-feature"})) {
    throw Error("{}: unknown option `--{}`", place, option).hint("correct or remove that line");
  }
}

void Requirements::add_requirement(std::string text, const std::string& place, const fs::path& base, Role role) {
  std::string options;
  std::tie(text, options) = split_requirement(text);
  const auto [target, marker] = cut(text, text.contains("://") && !text.starts_with("file:") ? " ;" : ";");
  const bool named = target.contains('@') && !cut(target, "@").first.contains('/');
  const std::string location(trim(named ? cut(target, "@").second : target));
  const std::string prefix = named ? cut(target, "@").first + "@ " : "";
  const std::string suffix = marker.empty() ? "" : " ;" + marker;
  std::string name = name_in(target);
  if (is_local(location)) {
    const auto [path, extras] = locate_requirement(location, base);
    if (!named) name = name_of_local(path);
    if (fs::exists(path)) {
      local_paths.push_back(path);
      text = prefix + net::file_url(path) + extras + suffix;
    } else if (named && is_folder_of_conda_build(path.native())) {
      if (!is_for_another_system(name))
        foreign.push_back(std::format("conda's build of {} (the index's newest is taken)", name));
      text = name;
    } else {
      problems.push_back(std::format("{}: {} does not exist on this machine", place, path));
    }
  }
  // A line with a marker was written with several systems in mind, and one with an address names its own package.
  const bool is_plain = role == Role::requirement && !contains_any(text, {";", "/"});
  if (is_plain && is_for_another_system(name)) return foreign.push_back(name);
  if (const auto other = name_on_linux(name); is_plain && other) {
    foreign.push_back(std::format("{} (for {})", name, *other));
    text.replace(0, name.size(), *other);
  }
  add_requirement_options(name, options, place);
  (role == Role::constraint ? constraints : wanted).push_back({text, place});
}

void Requirements::add_requirement_options(const std::string& name, const std::string& options,
                                           const std::string& place) {
  for (const auto& part : split(replace_all(options, " --", "\n--"), "\n")) {
    const auto [option, value] = split_option(part);
    if (option == "hash") {
      hashes[name].insert(lower(value));
    } else if (option == "config-settings") {
      if (name.empty() || name.contains('/'))
        throw Error("{}: cannot tell which package the settings are for", place).hint("write it as `NAME @ LOCATION`");
      build_arguments.push_back(std::format("--config-settings-package={}:{}", name, value));
    } else if (value.contains("sha256:")) {
      throw Error("{}: unknown option `--{}`", place, option).hint("did you mean `--hash`?");
    } else {
      warnings.push_back(std::format("{}: ignoring `--{}`, which cannot follow a requirement", place, option));
    }
  }
}

bool Requirements::includes_remote_file() const {
  return std::ranges::any_of(wanted, [](const Line& line) { return line.text.starts_with("--"); });
}

std::string Requirements::indexes_digest() const {
  Strings parts;
  for (const auto& [option, value] : index_options) {
    if (option.ends_with("index-url")) parts.push_back(option + " " + value);
  }
  for (const ProjectIndexes* declared : {&indexes, &uv_indexes}) {
    for (const Index& index : declared->list) parts.push_back(std::format("{} {}", index.url, index.is_explicit));
    for (const auto& [name, home] : declared->homes) parts.push_back(name + " " + home);
  }
  return sha256_hex(without_credentials(join(parts, "\n"))).substr(0, 16);
}

Strings Requirements::asked() const {
  Strings all = left_to_uv;
  all.append_range(wanted | std::views::transform(&Line::text));
  return all;
}

bool Requirements::pins(const std::string& name) const {
  const auto pinning = [&](const Line& line) {
    return name_in(line.text) == name && contains_any(cut(line.text, ";").first, {"==", "~=", "@"});
  };
  return std::ranges::any_of(wanted, pinning) || std::ranges::any_of(constraints, pinning);
}

}  // namespace envship::describe
