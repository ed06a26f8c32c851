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

}  // namespace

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
          series->at("works")};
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
