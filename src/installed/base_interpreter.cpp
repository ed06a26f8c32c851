#include "base/helpers.hpp"
#include "base/machine.hpp"
#include "base/process.hpp"
#include "environment/elf.hpp"
#include "installed/survey.hpp"

namespace envship::installed {
namespace {

constexpr std::string_view describer =
#include "installed/describe_python.py.inc"
    ;

Survey::Part interpreter_part(Survey& survey, const Json& about) {
  const Interpreter& python = survey.python;
  const fs::path library = about.at("library");
  Survey::Part part{
      .info = {.name = "python", .version = python.version.str(), .origin = "files", .license = "Python-2.0"},
      .prefixes = {about.at("prefix")}};
  part.files.push_back(File::copy_of(about.at("executable"), python.executable));
  survey.outside.push_back(about.at("executable"));
  // A distribution's sitecustomize hooks into its own crash reporter.
  add_folder(survey, part.files, library, python.library, [](std::string_view path, std::string_view name) {
    return one_of(path, {"site-packages", "dist-packages", "test", "sitecustomize.py", "EXTERNALLY-MANAGED"}) ||
           (path.starts_with("config-") && name.starts_with("libpython"));
  });
  for (const Json& folder : about.at("extensions"))
    add_folder(survey, part.files, folder, python.library + "/lib-dynload");
  add_folder(survey, part.files, about.at("include"), "include/" + fs::path(python.library).filename().native());
  // Red Hat's Python looks under lib64, and Debian's for dist-packages.
  part.files.push_back(File::link("lib64", "lib"));
  part.files.push_back({.path = python.site_packages(), .kind = Kind::folder});
  if (read_file(library / "site.py").contains("dist-packages"))
    part.files.push_back(File::link(python.library + "/dist-packages", "site-packages"));
  return part;
}

/// What conda's interpreter brings as packages, and any other expects of the machine.
Survey::Part system_data_part(Survey& survey, const Json& about) {
  Survey::Part part{.info = {.name = "system-data", .origin = "files"}};
  part.files.push_back(File::copy_of(helper("share/cacert.pem"), "ssl/cacert.pem"));
  std::vector<fs::path> zones = about.at("zones");
  zones.push_back(helper("share/zoneinfo"));
  add_folder(survey, part.files,
             *std::ranges::find_if(zones, [](const fs::path& folder) { return fs::exists(folder / "UTC"); }),
             "share/zoneinfo",
             [](std::string_view path, auto) { return one_of(path, {"right", "posix", "localtime"}); });
  // ncurses files a terminal under its first letter, or that letter's code, as it was built.
  for (const fs::path& terminal : list_folder(helper("share/terminals"))) {
    const std::string name = terminal.filename();
    for (const auto& folder : {name.substr(0, 1), std::format("{:x}", name[0])}) {
      part.files.push_back(File::copy_of(terminal, std::format("share/terminfo/{}/{}", folder, name)));
    }
  }
  return part;
}

}  // namespace

void add_folder(Survey& survey, std::vector<File>& files, const fs::path& folder, const std::string& path,
                const Skip& skip) {
  if (!fs::is_directory(folder)) return;
  survey.outside.push_back(folder);
  const auto skip_more = [&](std::string_view inner, std::string_view name) {
    return name == "__pycache__" || (skip && skip(inner, name));
  };
  for (const Found& found : walk(folder, skip_more)) {
    if (fs::is_regular_file(folder / found.path))
      files.push_back(File::copy_of(folder / found.path, path + "/" + found.path));
  }
}

void add_base_interpreter(Survey& survey, const fs::path& python, bool with_its_packages) {
  const Command describe{.arguments = {python, "-I", "-S", "-B", "-c", std::string(describer)}};
  const Json about = Json::parse(run_or_throw(describe, std::format("use the interpreter {}", python)));
  const std::string folder = fs::path(about.at("library")).filename();
  survey.python = {.version = about.at("version"),
                   .executable = "bin/" + folder,
                   .library = "lib/" + folder,
                   .host = about.at("executable")};
  survey.arch = host_arch();
  if (about.at("implementation") != "cpython")
    throw Error("{} is not CPython", python).hint("choose another with --python");
  survey.parts.push_back(interpreter_part(survey, about));
  survey.parts.push_back(system_data_part(survey, about));
  if (with_its_packages) survey.other_sites = about.at("sites");
}

}  // namespace envship::installed
