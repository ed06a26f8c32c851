#include "pipeline/stores.hpp"

#include "cache/cache.hpp"
#include "cluster/backends.hpp"
#include "pipeline/local_spark.hpp"
#include "resolve/micromamba.hpp"
#include "spark/compatibility.hpp"

namespace envship::pipeline {
namespace {

/// Runs a script in a local Spark that has the user's connectors and login, and none of the job's other settings.
Command under_spark(const config::Config& config, const fs::path& script) {
  spark::Submission helper;
  for (const auto& [key, value] : config.submission.properties(true)) {
    if (starts_with_any(key, {"spark.hadoop.", "spark.jars", "spark.kerberos.", "spark.driver.extra"}))
      helper.set(key, value);
  }
  for (const auto& [flag, value] : config.submission.other_flags() | std::views::pairwise) {
    if (one_of(flag, {"--keytab", "--principal", "--proxy-user"})) helper.add_flag(flag, value);
  }
  const spark::Installation spark = spark_to_run(config);
  helper.set("spark.master", "local");
  helper.set("spark.submit.deployMode", "client");
  helper.set("spark.pyspark.driver.python",
             resolve::host_interpreter(spark::compatibility_of(spark.version).preferred_python));
  const spark::Concealed concealed = helper.conceal_secrets(cache::scratch().fresh());
  spark::write_private_files(concealed.files);
  Command command = spark.command("spark-submit", helper.flags());
  concealed.tell(command, config.here.variables);
  command.arguments.push_back(script);
  return command;
}

}  // namespace

store::Store& Stores::open(const std::string& uri) {
  const std::scoped_lock lock(mutex_);
  if (opened_.contains(uri)) return *opened_[uri];
  const std::shared_ptr<store::Store> store = store::open_store(
      uri,
      {config_.submission.properties(true), [this](const fs::path& script) { return under_spark(config_, script); }});
  // By whatever names a store is asked for, it is one object.
  return *(opened_[uri] = opened_.try_emplace(store->uri(), store).first->second);
}

bool Stores::has_named() const {
  return !config_.transport.store.empty() || cluster::kind_of(config_.cluster.master).has_default_store;
}

std::string Stores::uri_of(const std::string& uri) {
  return config_.dry_run ? store::likely_uri(uri) : open(uri).uri();
}

}  // namespace envship::pipeline
