#include "spark/compatibility.hpp"

#include "document/documents.hpp"

namespace envship::spark {
namespace {

constexpr std::string_view table =
#include "spark/compatibility.toml.inc"
    ;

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

}  // namespace envship::spark
