#include "check/check.hpp"

#include "base/hash.hpp"
#include "base/report.hpp"
#include "cache/cache.hpp"
#include "spark/compatibility.hpp"

namespace envship::check {
namespace {

std::string environment_key(const Subject& subject) {
  Key key;
  key.add(subject.environment.fingerprint());
  for (const auto& path : subject.python_path) key.add(path).add(stamp_of(path));
  return key.add(subject.selection.key()).add(to_text(subject.environment.variables)).hex();
}

/// `glibc` is what the environment needs, where that is known.
bool can_start(const Subject& subject, const Findings& so_far, const Version& glibc = {}) {
  return Platform::host().can_run({subject.environment.arch, glibc}) &&
         !std::ranges::contains(so_far, Severity::error, &Finding::severity);
}

/// A lock or a pin may have chosen delta-spark or its like for another Spark.
Findings check_needs_of_pyspark(const Subject& subject) {
  Findings findings;
  for (const PackageInfo& info : subject.environment.packages | std::views::transform(&Package::info)) {
    for (const std::string& line : info.depends) {
      if (!line.starts_with("pyspark") || name_in(line) != "pyspark" || line.contains(';')) continue;
      const std::string pin = versions_in(line);
      if (info.origin != "wheel" || pin == subject.pyspark_pin || spark::meets_pin(subject.spark, pin)) continue;
      findings.push_back(
          {Severity::warning, info.name,
           std::format("{} needs pyspark{}, and the job runs on Spark {}", info.version, pin, subject.spark.str()),
           std::format("leave {} unpinned, or choose its release for this Spark", info.name)});
    }
  }
  return findings;
}

}  // namespace

Findings check_spark(const Subject& subject) {
  const spark::Compatibility compatibility = spark::compatibility_of(subject.spark);
  const std::string spark = "Spark " + subject.spark.series().str();
  const Version python = subject.environment.python.version.series();
  Findings findings;
  if (python < compatibility.oldest_python || python > compatibility.newest_python) {
    const bool fails = python < compatibility.oldest_python ||
                       (!compatibility.failing_python.empty() && python >= compatibility.failing_python);
    findings.push_back({fails ? Severity::error : Severity::warning, "python",
                        std::format("is {}, and {} supports {} to {}", python.str(), spark,
                                    compatibility.oldest_python.str(), compatibility.newest_python.str()),
                        "use Python " + compatibility.preferred_python.str()});
  }
  findings.append_range(check_needs_of_pyspark(subject));
  if (subject.project == nullptr || !subject.project->scan.uses_arrow) return findings;
  const auto installed = subject.environment.distributions();
  for (const auto& [name, range] : compatibility.works) {
    if (!installed.contains(name) || Version(installed.at(name)).satisfies(range)) continue;
    findings.push_back(
        {Severity::error, name,
         std::format("is {}, and the job's pandas or Arrow calls need {} on {}", installed.at(name), range, spark),
         std::format("leave {} unpinned, or pass --with {}", name, shell_quote(name + range))});
  }
  return findings;
}

Findings check_all(const Subject& subject, const std::function<fs::path()>& launcher) {
  const std::string key = environment_key(subject);
  Findings findings = report::timed("static checks", [&] {
    return cache::memo(key_of("binaries", key, subject.target.platform.str(), subject.target.chosen),
                       [&] { return check_binaries(subject); });
  });
  findings.append_range(check_spark(subject));
  findings.append_range(check_syntax(subject));
  findings.append_range(check_paths(subject));
  findings.append_range(can_start(subject, findings) ? check_by_running(subject, key, launcher)
                                                     : check_imports_by_name(subject));
  std::ranges::stable_sort(findings, {}, &Finding::severity);
  return findings;
}

Findings check_finished(const Subject& subject, const Version& glibc, const std::function<fs::path()>& launcher) {
  Findings findings = check_spark(subject);
  findings.append_range(check_syntax(subject));
  findings.append_range(check_paths(subject));
  if (subject.target.chosen && glibc > subject.target.platform.glibc) {
    findings.push_back(
        {Severity::error, "the environment",
         std::format("needs glibc {}, and the target has {}", glibc.str(), subject.target.platform.glibc.str()),
         "build it again with this --target"});
  }
  if (launcher && can_start(subject, findings, glibc))
    findings.append_range(check_by_running(subject, environment_key(subject), launcher));
  return findings;
}

}  // namespace envship::check
