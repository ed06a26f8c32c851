#include <set>

#include "base/hash.hpp"
#include "base/process.hpp"
#include "base/report.hpp"
#include "cache/cache.hpp"
#include "check/check.hpp"
#include "document/documents.hpp"
#include "environment/from_cluster.hpp"
#include "resolve/uv_tools.hpp"

namespace envship::check {
namespace {

using enum Severity;

constexpr std::string_view probe_script =
#include "check/probe.py.inc"
    ;

Json probe(const Subject& subject, const fs::path& launcher, const Strings& modules) {
  const report::Progress progress("Checking the environment");
  const fs::path home = cache::scratch().fresh();
  make_folders(home);
  Command command{.arguments = {launcher, "-S", "-B", "-c", std::string(probe_script), home / ".result"},
                  .variables = {{"HOME", home},
                                {"PYTHONPATH", join(subject.python_path, ":")},
                                {"AWS_EC2_METADATA_DISABLED", "true"}},
                  .inherit_variables = false,
                  .folder = home};
  for (const auto* name : {"ENVSHIP_NODE_CACHE", "ENVSHIP_NODE_CACHE_MB", "TMPDIR", "OPENBLAS_CORETYPE"})
    command.variables[name] = subject.variables.get(name);
  command.arguments.append_range(modules);
  const Outcome outcome = run(command);
  if (!fs::exists(home / ".result")) throw Error("the environment does not start\n{}", trim(outcome.err));
  Json result = read_json(home / ".result");
  result["unmet"] =
      resolve::unmet_requirements(fs::path(result.value("prefix", "")) / subject.environment.python.executable);
  return result;
}

void add_import_failure(const Subject& subject, const project::Import& import, const Json& failure,
                        Findings& findings) {
  const std::string missing = failure.at("missing");
  const std::string message = failure.at("message");
  if (const std::string top = cut(missing, ".").first; comes_from_cluster(top) || top == "envship") return;
  if (!missing.empty()) return findings.push_back(missing_module(subject, import, missing));
  // This machine may lack what the nodes have, and the job may be given variables that the check is not.
  const bool machine_dependent = contains_any(message, {"cannot open shared object", "GLIBC_", "CUDA", "pyspark"});
  findings.push_back(
      {failure.at("kind") == "certain" && !machine_dependent ? error : warning, import.where(),
       std::format("imports {}, which fails with an empty home and no variables: {}", import.text, message),
       "ship the data that it reads, as a package or with --include; or check the versions that it needs"});
}

void add_unmet_requirements(const Subject& subject, const Strings& unmet, Findings& findings) {
  for (const std::string& line : unmet) {
    const Strings quoted = split(line, "`");
    const auto package =
        std::ranges::find(subject.environment.packages, quoted.at(1), [](const Package& one) { return one.info.name; });
    // conda has its own idea of what a package requires, and has met it.
    if (package == subject.environment.packages.end() || package->info.origin != "wheel" ||
        comes_from_cluster(name_in(quoted.at(3))))
      continue;
    findings.push_back({warning, quoted[1], replace_all(line.substr(line.find("requires")), "`", ""),
                        "pass --with " + shell_quote(quoted[3])});
  }
}

void add_data_left_at_home(const Subject& subject, const fs::path& prefix, Findings& findings) {
  const auto import = std::ranges::find(subject.project->scan.imports, "nltk",
                                        [](const auto& one) { return cut(one.text, ".").first; });
  const auto is_data = [](const project::Chosen& file) { return ("/" + file.path).contains("/nltk_data/"); };
  const fs::path at_home =
      subject.variables.get("NLTK_DATA").value_or(subject.variables.get("HOME").value_or("") + "/nltk_data");
  if (import == subject.project->scan.imports.end() || !fs::exists(at_home) ||
      std::ranges::any_of(subject.project->choice.files, is_data))
    return;
  if (std::ranges::any_of(std::array{"nltk_data", "lib/nltk_data", "share/nltk_data"},
                          [&](auto path) { return fs::exists(prefix / path); }))
    return;
  findings.push_back({warning, import->where(),
                      std::format("uses NLTK, whose data is in {} and not on the nodes", at_home),
                      "link it into the project as nltk_data, and pass --include nltk_data"});
}

void add_missing_script(const project::EntryPoint& entry, const Strings& scripts, Findings& findings) {
  if (entry.kind != project::EntryPoint::Kind::installed_script || std::ranges::contains(scripts, entry.name)) return;
  findings.push_back({error, "--entry-point " + entry.name,
                      "is a console script neither of the project nor of its packages",
                      "declare it under [project.scripts], or run its module with -m"});
}

}  // namespace

Findings check_by_running(const Subject& subject, const std::string& environment_key,
                          const std::function<fs::path()>& launcher) {
  std::map<std::string, project::Import> imports;
  for (const project::Import& import :
       subject.project != nullptr ? subject.project->scan.imports : std::vector<project::Import>()) {
    if (!import.optional && import.text != "__main__" && !comes_from_cluster(cut(import.text, ".").first))
      imports.emplace(import.text, import);
  }
  const auto modules = imports | std::views::keys | std::ranges::to<Strings>();
  // An edit that leaves the imports alone does not start anything again, unless it may be the fix for a failure.
  const std::string key = key_of("probe", environment_key, modules, probe_script);
  const Json result = cache::memo(key, [&] { return probe(subject, launcher(), modules); });
  if (!result.at("failures").empty()) cache::forget(key);

  Findings findings;
  for (const std::string file : result.at("noisy")) {
    findings.push_back({error, file, "prints when Python starts, which breaks Spark's handshake with its workers",
                        "make it print to stderr, or remove it"});
  }
  std::set<std::string> reported;
  for (const auto& [module, failure] : result.at("failures").items()) {
    if (reported.insert(to_text(failure)).second) add_import_failure(subject, imports.at(module), failure, findings);
  }
  add_unmet_requirements(subject, result.at("unmet"), findings);
  if (subject.project == nullptr) return findings;
  add_data_left_at_home(subject, result.at("prefix"), findings);
  add_missing_script(subject.project->entry, result.at("scripts"), findings);
  return findings;
}

}  // namespace envship::check
