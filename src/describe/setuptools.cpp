// setup.py and setup.cfg. The first is a program, so its dependencies are known only by building it.
#include "base/file.hpp"
#include "describe/formats.hpp"
#include "describe/source_tree.hpp"
#include "document/documents.hpp"
#include "net/url.hpp"

namespace envship::describe {
namespace {

/// With no setup.py or pyproject.toml beside it there is nothing to build, and the lists are read as they stand.
void add_lists_of_setup_cfg(const fs::path& file, const Choices& choices, Requirements& requirements) {
  auto sections = read_ini(file);
  Strings lists{sections["options"]["install_requires"]};
  for (const std::string& extra : choices.extras) {
    if (!sections["options.extras_require"].contains(lower(extra)))
      throw Error("{} has no extra `{}`", file, extra).hint("see its [options.extras_require]");
    lists.push_back(sections["options.extras_require"][lower(extra)]);
  }
  for (const std::string& line : split(join(lists, "\n"), "\n")) {
    const bool names_file = line.starts_with("file:") && !line.starts_with("file://");
    requirements.add(names_file ? "-r " + cut(line, ":").second : line, file, file.parent_path());
  }
}

/// Other tools keep their settings in setup.cfg, and a setup.py may be any script.
bool lists_install_requires(const fs::path& file) {
  return lower(try_read_file(file).value_or("")).contains("install_requires");
}

void read_setup(const fs::path& file, const Choices& choices, Description& into) {
  Requirements& requirements = into.requirements;
  const fs::path folder = file.parent_path();
  if (!choices.groups.empty())
    throw Error("{} has no dependency groups", file).hint("use --extra for one of its `extras_require`");
  if (lower(file.extension().native()) == ".cfg" && !lists_install_requires(file))
    throw Error("{} describes no environment: it has no `install_requires`", file)
        .hint("name the file that lists the packages with --env");
  requirements.requires_python = SourceTree(folder).setuptools_value("python_requires");
  if (!fs::exists(folder / "setup.py") && !fs::exists(folder / "pyproject.toml"))
    return add_lists_of_setup_cfg(file, choices, requirements);
  requirements.add(net::file_url(folder) + (choices.extras.empty() ? "" : "[" + join(choices.extras, ",") + "]"), file,
                   folder);
}

}  // namespace

const Format setuptools_format{
    .usual_names = {"setup.cfg", "setup.py"},
    .recognises = [](const fs::path&, std::string_view name) { return one_of(name, {"setup.py", "setup.cfg"}); },
    .read = read_setup,
    .has_extras_and_groups = true,
    .lists_packages = lists_install_requires};

}  // namespace envship::describe
