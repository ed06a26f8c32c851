#include "pipeline/configure.hpp"

#include "cache/cache.hpp"
#include "cluster/backends.hpp"
#include "pipeline/stores.hpp"

namespace envship::pipeline {
namespace {

fs::path download_requirements(const config::Config& config, const std::string& uri) {
  const fs::path file = cache::scratch().path() / fs::path(uri).filename();
  if (!Stores(config).open(uri.substr(0, uri.rfind('/') + 1)).get(file.filename(), file))
    throw Error("{} does not exist", uri).hint("correct spark.pyspark.virtualenv.requirements");
  return file;
}

}  // namespace

config::Config configure(const config::Flags& flags, const config::Implied& implied) {
  const auto here = config::Surroundings::of_process();
  return merge(flags, implied, here,
               {.facts_of = [](const std::string& master) { return cluster::kind_of(master).facts; },
                .find_spark = [&] { return spark::find_installation(here.variables); },
                .download = download_requirements});
}

}  // namespace envship::pipeline
