#include <set>

#include "check/inventory.hpp"
#include "environment/from_cluster.hpp"

namespace envship::check {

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

Finding missing_module(const Subject& subject, const project::Import& import, const std::string& module) {
  const bool certain = !subject.has_unseen_code && !subject.project->scan.edits_path;
  const std::string package = package_for_module(import.module.starts_with(module) ? import.module : module);
  const bool installed = subject.environment.distributions().contains(package);
  return {certain ? Severity::error : Severity::warning, std::format("{}:{}", import.file, import.line),
          import.module.starts_with(module)
              ? std::format("imports {}, which nothing provides", import.module)
              : std::format("imports {}, which needs {}, which nothing provides", import.module, module),
          installed
              ? std::format("check the module's name, and the version of {}", package)
              : std::format("add {} to the requirements, or pass --with {}; a module of your own goes beside the job",
                            package, shell_quote(package))};
}

Findings check_imports_by_name(const Subject& subject) {
  if (subject.project == nullptr) return {};
  std::set<std::string> provided{"distutils", "__main__", "envship"};
  for (const Inventory& inventory : take_inventories(subject)) provided.insert_range(inventory.modules);
  for (const fs::path path : subject.python_path) provided.insert(path.stem());
  Findings findings;
  for (const project::Import& import : subject.project->scan.imports) {
    const std::string top = cut(import.module, ".").first;
    if (!import.optional && !comes_from_cluster(top) && provided.insert(top).second)
      findings.push_back(missing_module(subject, import, top));
  }
  return findings;
}

Findings check_syntax(const Subject& subject) {
  Findings findings;
  for (const project::SyntaxError& error :
       subject.project != nullptr ? subject.project->scan.syntax_errors : std::vector<project::SyntaxError>()) {
    if (error.optional) continue;
    findings.push_back(
        {Severity::error, std::format("{}:{}", error.file, error.line),
         std::format("is not valid Python {}: {}", subject.environment.python.version.series().str(), error.message),
         "correct it, or choose a newer Python with --python"});
  }
  return findings;
}

}  // namespace envship::check
