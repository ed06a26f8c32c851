#include "bundle/release_record.hpp"

#include "base/hash.hpp"

namespace envship::bundle {
namespace {

constexpr int release_format = 1;

}  // namespace

ENVSHIP_JSON(ReleaseRecord, manifest, entry, commit, clean, by, at, spark, pyspark_pin, name, size, packages)

std::string ReleaseRecord::id() const {
  return sha256_hex(to_text(Json::array({manifest, entry, commit, clean}))).substr(0, 16);
}

std::string short_commit(const ReleaseRecord& record) {
  return record.commit.substr(0, 7) + (record.clean || record.commit.empty() ? "" : "+changes");
}

std::string summary_of(const ReleaseRecord& record) {
  return std::format("{} ({}{}{})", record.id(), record.name, record.commit.empty() ? "" : ", commit ",
                     short_commit(record));
}

std::string serialize(const ReleaseRecord& record) {
  Json json = record;
  json["format"] = release_format;
  return to_text(json) + "\n";
}

ReleaseRecord parse_release_record(std::string_view text, std::string_view origin) {
  try {
    const Json json = Json::parse(text);
    if (json.at("format") == release_format) return json;
    throw Error("{} has format {}, and this envship reads format {}", origin, to_text(json["format"]), release_format)
        .hint("upgrade envship");
  } catch (const Json::exception&) {
    throw Error("{} is not the record of a release", origin).hint("delete it, and publish again");
  }
}

}  // namespace envship::bundle
