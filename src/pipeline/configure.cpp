#include "pipeline/configure.hpp"

#include "cache/cache.hpp"
#include "cluster/backends.hpp"
#include "describe/pyspark_pin.hpp"
#include "pipeline/build.hpp"
#include "pipeline/named_releases.hpp"
#include "pipeline/stores.hpp"

namespace envship::pipeline {
namespace {

fs::path download_requirements(const config::Config& config, const std::string& uri) {
  const fs::path file = cache::scratch().path() / fs::path(uri).filename();
  if (!Stores(config).open(uri.substr(0, uri.rfind('/') + 1)).get(file.filename(), file))
    throw Error("{} does not exist", uri).hint("correct spark.pyspark.virtualenv.requirements");
  return file;
}

config::NamedRelease release_named(const config::Config& config, const std::string& name) {
  Stores stores(config);
  return look_up_release(stores, name);
}

std::string pyspark_pin_of(const config::Config& config) {
  try {
    return pyspark_pin(find_source(config), choices_of(config));
  } catch (const Error&) {
    return "";  // A command that builds will come to the same fault, and the others have no need of the file.
  }
}

}  // namespace

config::Config configure(const config::Flags& flags, const config::Implied& implied) {
  const auto here = config::Surroundings::of_process();
  return merge(flags, implied, here,
               {.facts_of = [](const std::string& master) { return cluster::kind_of(master).facts; },
                .find_spark = [&] { return spark::find_installation(here.variables); },
                .pyspark_pin = pyspark_pin_of,
                .download = download_requirements,
                .find_release = release_named});
}

}  // namespace envship::pipeline
