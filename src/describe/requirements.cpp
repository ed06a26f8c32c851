#include "describe/requirements.hpp"

#include "base/report.hpp"
#include "describe/formats.hpp"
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

/// pip replaces ${NAME}, and leaves it where the variable is unset.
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

bool is_index_option(std::string_view option) {
  return one_of(option, {"index-url", "extra-index-url", "find-links", "trusted-host", "no-index", "cert",
                         "client-cert", "proxy"});
}

}  // namespace

const Format requirements_format{
    .usual_names = {"requirements.txt"},
    .recognises = [](const fs::path&, std::string_view) { return false; },
    .read = [](const fs::path& file, const Choices&, Description& into) { into.requirements.add_file(file); }};

void Requirements::add_file(const fs::path& path, Role role, int depth) {
  std::string logical;
  std::size_t first = 0;
  for (const auto& [index, line] : std::views::enumerate(lines(read_text(path) + "\n\n"))) {
    if (logical.empty()) first = index + 1;
    logical += without_comment(line);
    if (logical.ends_with('\\')) {
      logical.back() = ' ';
    } else {
      add(std::exchange(logical, ""), std::format("{}:{}", path, first), path.parent_path(), role, depth);
    }
  }
}

void Requirements::add(std::string_view line, const std::string& place, const fs::path& base, Role role, int depth) {
  const std::string text = expand_variables(without_comment(line), variables);
  if (wanted.size() + constraints.size() > most_lines) throw Error("{}: more than {} requirements", place, most_lines);
  if (text.empty()) return;
  if (!text.starts_with('-')) return add_requirement(text, place, base, role);
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t next = std::min({rest.find(" --"), rest.find(" -i "), rest.find(" -f "), rest.size()});
    const auto [option, value] = split_option(rest.substr(0, next));
    add_option(option, value, place, base, role, depth);
    rest = trim(rest.substr(next));
  }
}

void Requirements::add_option(const std::string& option, const std::string& value, const std::string& place,
                              const fs::path& base, Role role, int depth) {
  if (one_of(option, {"requirement", "constraint"})) {
    if (!is_local("./" + value) && !value.starts_with("file:")) {
      wanted.push_back({std::format("--{} {}", option, value), place});
      return;
    }
    const fs::path included = locate(value, base);
    if (!fs::exists(included))
      throw Error("{}: {} does not exist", place, included).hint("correct the path on that line");
    if (depth == deepest_include) throw Error("{}: {} includes itself", place, included).hint("remove that line");
    add_file(included, option == "constraint" ? Role::constraint : role, depth + 1);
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
  text = replace_all(text, "\t", " ");
  const std::string options = text.substr(std::min(text.find(" --"), text.size()));
  text = trim(text.substr(0, text.size() - options.size()));

  const auto [target, marker] = cut(text, text.contains("://") && !text.starts_with("file:") ? " ;" : ";");
  const bool named = target.contains('@') && !cut(target, "@").first.contains('/');
  std::string location(trim(named ? cut(target, "@").second : target));
  if (is_local(location)) {
    const std::string extras = location.ends_with(']') ? location.substr(location.rfind('[')) : "";
    const fs::path path = locate(location.substr(0, location.size() - extras.size()), base);
    if (!fs::exists(path)) problems.push_back(std::format("{}: {} does not exist on this machine", place, path));
    local_paths.push_back(path);
    text = (named ? cut(target, "@").first + "@ " : "") + net::file_url(path) + extras +
           (marker.empty() ? "" : " ;" + marker);
    if (!named && path.extension() == ".whl") location = cut(path.filename().native(), "-").first;
  }
  const std::string name = name_in(named ? target : location);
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
      build_arguments.push_back(std::format("--config-settings-package={}:{}", name, value));
    } else if (value.contains("sha256:")) {
      throw Error("{}: unknown option `--{}`", place, option).hint("did you mean `--hash`?");
    } else {
      report::warn(std::format("{}: ignoring `--{}`, which cannot follow a requirement", place, option));
    }
  }
}

bool Requirements::pins(const std::string& name) const {
  const auto pinning = [&](const Line& line) {
    return name_in(line.text) == name && contains_any(cut(line.text, ";").first, {"==", "~=", "@"});
  };
  return std::ranges::any_of(wanted, pinning) || std::ranges::any_of(constraints, pinning);
}

}  // namespace envship::describe
