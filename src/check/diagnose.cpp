#include "check/check.hpp"

namespace envship::check {
namespace {

struct Symptom {
  std::string_view text;
  std::string_view cause;  ///< "{}" is the line with the text, from the text on.
  std::string_view fix;
};

// The first match wins, so causes stand before the failures that they lead to.
constexpr std::array<Symptom, 16> symptoms{{
    {"envship: error: ", "the environment could not start on a node: {}",
     "see the launcher's hint above; `envship doctor` shows the nodes"},
    {"Could not find or load main class @", "Java 8 cannot be given a secret setting that starts or ends with a space",
     "use Java 11 or later, or pass the value with --secret NAME"},
    {"Exec format error", "the nodes have another processor than the environment",
     "name it with --target, such as --target aarch64"},
    {"cannot execute binary file", "the nodes have another processor than the environment",
     "name it with --target, such as --target aarch64"},
    {"version `GLIBC_", "a node's glibc is too old: {}", "name the nodes with --target; `envship doctor` finds it"},
    {"version `GLIBCXX_", "a node's libstdc++ is too old: {}", "pass --with conda:libstdcxx-ng"},
    {"cannot open shared object file", "a node lacks a shared library that the environment does not bring",
     "`envship check` names it; add it with --with conda:NAME"},
    {"Python in worker has different version", "the driver and the workers run different Pythons",
     "remove the job's own setting of PYSPARK_PYTHON"},
    {"PYTHON_VERSION_MISMATCH", "the driver and the workers run different Pythons",
     "remove the job's own setting of PYSPARK_PYTHON"},
    {"numpy.dtype size changed", "a package was built for another version of numpy",
     "upgrade that package, or pin numpy<2"},
    {"Cannot run program \"./envship", "the driver did not get the launcher",
     "Livy must run in cluster mode, or use a --store that is a folder on its machine"},
    {"exceeding physical memory limits", "a container ran out of memory, which Python workers count against",
     "raise spark.executor.memoryOverhead"},
    {"beyond physical memory limits", "a container ran out of memory, which Python workers count against",
     "raise spark.executor.memoryOverhead, or the driver's"},
    {"OOMKilled", "a pod ran out of memory, which Python counts against",
     "raise spark.executor.memoryOverhead, or spark.driver.memoryOverhead"},
    {"spark.driver.maxResultSize", "the job collects more than the driver may hold",
     "write the result to storage, or raise spark.driver.maxResultSize"},
    {"java.lang.OutOfMemoryError", "a JVM ran out of memory: {}",
     "raise --driver-memory if the job collects or broadcasts much, or else --executor-memory"},
}};

std::optional<Finding> about_module(const std::string& module, const std::optional<project::Place>& project) {
  if (split(module, ".").empty()) return std::nullopt;
  const auto own = project ? fix_within_project(*project, module) : std::nullopt;
  return Finding{.message = std::format("the job needs the module {}, which is not in its environment", module),
                 .fix = own.value_or(std::format("add {} to the requirements", package_for_module(module)))};
}

std::optional<Finding> about_file(const std::string& path, const project::Place& project) {
  const fs::path here = project.on_disk(project.working_folder.value_or("")) / path;
  if (path.empty() || !project.inner(here) || stamp_of(here) == 0) return std::nullopt;
  if (path.starts_with('/')) {
    return Finding{.message = std::format("a task was given {}, which is where this machine has it", path),
                   .fix = "give tasks a relative path, or build it from __file__ inside the task's function"};
  }
  return Finding{
      .message = std::format("the job needs {}, which this machine has and the node did not", path),
      .fix = std::format("pass --include {}; `envship inspect` with the job says why it stayed", shell_quote(path))};
}

}  // namespace

std::optional<Finding> diagnose(std::string_view output, const std::optional<project::Place>& project) {
  const auto line_from = [&](std::size_t at) { return output.substr(at, std::min(output.find('\n', at) - at, 300UZ)); };
  constexpr std::string_view missing = "ModuleNotFoundError: No module named '";
  for (const Symptom& symptom : symptoms) {
    const std::size_t at = output.rfind(symptom.text);
    if (at == std::string_view::npos) continue;
    return Finding{.message = replace_all(symptom.cause, "{}", replace_all(line_from(at), "envship: error: ", "")),
                   .fix = std::string(symptom.fix)};
  }
  if (const std::size_t at = output.rfind(missing); at != std::string_view::npos)
    return about_module(cut(line_from(at + missing.size()), "'").first, project);
  constexpr std::string_view no_file = "FileNotFoundError: [Errno 2] No such file or directory: '";
  if (const std::size_t at = output.rfind(no_file); project && at != std::string_view::npos)
    return about_file(cut(line_from(at + no_file.size()), "'").first, *project);
  return std::nullopt;
}

}  // namespace envship::check
