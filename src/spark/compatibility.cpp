#include "spark/compatibility.hpp"

#include "document/documents.hpp"

namespace envship::spark {
namespace {

constexpr std::string_view table =
#include "spark/compatibility.toml.inc"
    ;

/// The oldest and the newest Scala that this Spark was ever built for.
std::pair<Version, Version> scala_range(const Version& spark) {
  if (spark >= Version(4, 0)) return {{2, 13}, {2, 13}};
  if (spark >= Version(3, 2)) return {{2, 12}, {2, 13}};
  if (spark >= Version(3, 0)) return {{2, 12}, {2, 12}};
  return {{2, 11}, {2, 12}};
}

constexpr int late_patch = 30;  ///< Later than any that Spark has had.

Version release_of(const Version& series, int patch) { return Version(std::format("{}.{}", series.str(), patch)); }

std::optional<Version> newest_meeting(const Version& series, const std::string& pin) {
  for (int patch = late_patch; patch >= 0; --patch) {
    if (release_of(series, patch).satisfies(pin)) return patch == late_patch ? series : release_of(series, patch);
  }
  return std::nullopt;
}

bool is_series(const Version& spark) { return spark.str() == spark.series().str(); }

}  // namespace

bool meets_pin(const Version& spark, const std::string& pin) {
  return is_series(spark) ? newest_meeting(spark, pin).has_value() : spark.satisfies(pin);
}

Version version_for_pin(const std::string& pin, const Version& usual) {
  if (is_series(usual) ? newest_meeting(usual, pin).transform(is_series) == true : usual.satisfies(pin)) return usual;
  for (const auto* series : {"4.1", "4.0", "3.5", "3.4", "3.3", "3.2", "3.1", "3.0", "2.4", "4.2", "4.3"}) {
    if (const auto version = newest_meeting(Version(series), pin)) return *version;
  }
  return usual;
}

Strings likely_versions(const Version& spark, const std::string& pin) {
  Strings versions{(is_series(spark) ? release_of(spark, 0) : spark).str()};
  // The project's own package asks for its pin, and within one series that does no harm.
  if (const auto pinned = newest_meeting(spark.series(), pin); pinned && !is_series(*pinned) && *pinned != spark)
    versions.push_back(pinned->str());
  if (is_series(spark)) versions.push_back(release_of(spark, late_patch).str());
  return versions;
}

Compatibility compatibility_of(const Version& spark) {
  static const Json all = parse_toml(table, "compatibility.toml").at("series");
  const Json* series = &all.front();
  for (const Json& entry : all) {
    if (entry.at("from").get<Version>() <= spark) series = &entry;
  }
  const Json& python = series->at("python");
  return {python.at("oldest"),
          python.at("preferred"),
          python.at("newest"),
          python.value("fails_from", Version()),
          python.value("needs_setuptools_from", Version()),
          series->at("constraints"),
          series->at("works"),
          series->at("java")};
}

void require_scala(const Submission& submission, const Version& spark, const Version& scala) {
  const auto [oldest, newest] = scala.empty() ? scala_range(spark) : std::pair(scala, scala);
  for (const auto& name : split(submission.get("spark.jars.packages") + "," + submission.get(jars_list.key), ",")) {
    for (int minor = 10; minor <= 13; ++minor) {
      const Version built_for(2, minor);
      const std::string suffix = "_" + built_for.str();
      const bool is_named = contains_any(fs::path(name).filename().native(), {suffix + ":", suffix + "-"});
      if (!is_named || (built_for >= oldest && built_for <= newest)) continue;
      throw Error("{} is built for Scala {}, and Spark {} here uses Scala {}", name, built_for.str(), spark.str(),
                  oldest.str())
          .hint("use {}", replace_all(name, suffix, "_" + oldest.str()));
    }
  }
}

}  // namespace envship::spark
