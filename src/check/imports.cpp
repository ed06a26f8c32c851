#include <set>

#include "check/check.hpp"
#include "environment/from_cluster.hpp"
#include "environment/inventory.hpp"
#include "project/left_behind.hpp"

namespace envship::check {

namespace {

constexpr std::string_view port_it = "port it to Python 3, which is all that envship ships";

/// Strangers have published packages under several of these names.
bool is_of_python_2(std::string_view module) {
  return one_of(module, {"urllib2", "urlparse", "httplib", "ConfigParser", "cPickle", "StringIO", "cStringIO", "Queue",
                         "commands", "HTMLParser", "SocketServer", "BaseHTTPServer", "cookielib", "__builtin__"});
}

}  // namespace

std::string package_for_module(const std::string& module) {
  static const std::map<std::string, std::string> renamed{{"attr", "attrs"},
                                                          {"bs4", "beautifulsoup4"},
                                                          {"Crypto", "pycryptodome"},
                                                          {"cv2", "opencv-python-headless"},
                                                          {"dateutil", "python-dateutil"},
                                                          {"delta", "delta-spark"},
                                                          {"distutils", "setuptools"},
                                                          {"dns", "dnspython"},
                                                          {"docx", "python-docx"},
                                                          {"dotenv", "python-dotenv"},
                                                          {"fitz", "pymupdf"},
                                                          {"git", "gitpython"},
                                                          {"google.protobuf", "protobuf"},
                                                          {"grpc", "grpcio"},
                                                          {"jose", "python-jose"},
                                                          {"jwt", "pyjwt"},
                                                          {"kafka", "kafka-python"},
                                                          {"magic", "python-magic"},
                                                          {"MySQLdb", "mysqlclient"},
                                                          {"mysql", "mysql-connector-python"},
                                                          {"opentelemetry", "opentelemetry-api"},
                                                          {"OpenSSL", "pyopenssl"},
                                                          {"osgeo", "conda:gdal"},
                                                          {"PIL", "pillow"},
                                                          {"pkg_resources", "setuptools<81"},
                                                          {"pptx", "python-pptx"},
                                                          {"psycopg2", "psycopg2-binary"},
                                                          {"serial", "pyserial"},
                                                          {"skimage", "scikit-image"},
                                                          {"sklearn", "scikit-learn"},
                                                          {"slugify", "python-slugify"},
                                                          {"snowflake", "snowflake-connector-python"},
                                                          {"yaml", "pyyaml"},
                                                          {"zmq", "pyzmq"}};
  const Strings parts = split(module, ".");
  for (const std::string& name : {join(parts | std::views::take(2) | std::ranges::to<Strings>(), "."), parts.at(0)}) {
    if (renamed.contains(name)) return renamed.at(name);
  }
  const bool is_namespace = one_of(parts[0], {"google", "azure"});
  return normal_name(join(parts | std::views::take(is_namespace ? 3 : 1) | std::ranges::to<Strings>(), "-"));
}

std::optional<std::string> fix_within_project(const project::Place& place, const std::string& module) {
  const auto found = find_named(place, cut(module, ".").first);
  if (!found) return std::nullopt;
  const std::string folder(bundle::parent_of(*found));
  const std::string typed = shell_quote(as_typed(place, *found));
  if (std::ranges::contains(place.first_roots, folder) || std::ranges::contains(place.last_roots, folder))
    return std::format(
        "the project has {}: check the module's name; `envship inspect` with the job says if it stayed behind", typed);
  return std::format("the project has {}, where imports do not look: if that is the one, submit with PYTHONPATH={}",
                     typed, shell_quote(as_typed(place, folder)));
}

Finding missing_module(const Subject& subject, const project::Import& import, const std::string& module) {
  const bool certain = !subject.has_unseen_code && !subject.project->scan.edits_path;
  const bool is_itself = import.text.starts_with(module);
  Finding finding{certain ? Severity::error : Severity::warning, import.where(),
                  is_itself ? std::format("imports {}, which nothing provides", import.text)
                            : std::format("imports {}, which needs {}, which nothing provides", import.text, module)};
  const std::string package = package_for_module(is_itself ? import.text : module);
  if (subject.environment.distributions().contains(package)) {
    finding.fix = std::format("check the module's name, and the version of {}", package);
  } else if (is_itself && is_of_python_2(module) && !fix_within_project(subject.project->place, module)) {
    finding.message = std::format("imports {}, which only Python 2 has", module);
    finding.fix = port_it;
  } else {
    finding.fix =
        fix_within_project(subject.project->place, module)
            .value_or(std::format("add {} to the requirements, or pass --with {}", package, shell_quote(package)));
  }
  return finding;
}

Findings check_imports_by_name(const Subject& subject) {
  if (subject.project == nullptr) return {};
  std::set<std::string> provided{"distutils", "__main__", "envship"};
  for (const Inventory& inventory : take_inventories(subject.environment, subject.selection))
    provided.insert_range(inventory.modules);
  for (const fs::path path : subject.python_path) provided.insert(path.stem());
  Findings findings;
  for (const project::Import& import : subject.project->scan.imports) {
    const std::string top = cut(import.text, ".").first;
    if (!import.optional && !comes_from_cluster(top) && provided.insert(top).second)
      findings.push_back(missing_module(subject, import, top));
  }
  return findings;
}

Findings check_syntax(const Subject& subject) {
  Findings findings;
  if (subject.project == nullptr) return findings;
  for (const project::Mention& old : subject.project->scan.python_2)
    findings.push_back({Severity::error, old.where(), "is written in Python 2: " + old.text, std::string(port_it)});
  for (const project::Mention& error : subject.project->scan.syntax_errors) {
    findings.push_back(
        {Severity::error, error.where(),
         std::format("is not valid Python {}: {}", subject.environment.python.version.series().str(), error.text),
         "correct it, or choose a newer Python with --python"});
  }
  return findings;
}

}  // namespace envship::check
