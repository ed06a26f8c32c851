// Spark Connect. The job runs on this machine, after a short script has given its session the files.
#include "cluster/backends.hpp"

namespace envship::cluster {
namespace {

constexpr std::string_view driver_script =
#include "cluster/connect_driver.py.inc"
    ;

/// What the script needs to know. There is no spark-submit to act on these settings, so they become calls.
Json session_settings(spark::Properties conf) {
  const auto take_list = [&](const spark::FileList& list) { return split(spark::take(conf, list.key), ","); };
  Json settings{{"python", spark::take(conf, "spark.pyspark.python")},
                {"artifacts",
                 {{"file", take_list(spark::files_list)},
                  {"archive", take_list(spark::archives_list)},
                  {"pyfile", take_list(spark::py_files_list)}}}};
  std::erase_if(conf, [](const auto& setting) {
    return starts_with_any(setting.first, {"spark.executorEnv.", "spark.master", "spark.remote", "spark.submit.",
                                           "spark.pyspark.driver.python"});
  });
  settings["conf"] = conf;
  return settings;
}

class Connect final : public Backend {
 public:
  using Backend::Backend;

  [[nodiscard]] Route route() const override {
    return Backend::route() == Route::layers_in_store ? Route::from_here : Backend::route();
  }
  [[nodiscard]] std::string own_way_for_secrets() const override {
    return "the job itself has your variables; for tasks, set it where the Spark Connect server is started";
  }
  [[nodiscard]] bool has_jvm_here() const override { return false; }
  [[nodiscard]] bool allows_connect_mode() const override { return true; }

  void refuse_own_limits() const override {
    if (spark() < Version(3, 5))
      throw Error("Spark {} cannot add files over Spark Connect", spark().str()).hint("use Spark 3.5 or later");
    if (in_cluster_mode())
      throw Error("over Spark Connect the job runs on this machine").hint("use --deploy-mode client");
  }

  [[nodiscard]] Launch launch(const Plan& plan, const Shipment& shipment) const override {
    const spark::Submission& submission = plan.submission;
    // The address may hold a token, and the settings anything, so they travel in variables.
    Command command{
        .arguments = {plan.locations.local_launcher, shipment.public_file("connect_driver.py", driver_script)},
        .variables = {{"SPARK_REMOTE", config().cluster.master},
                      {"ENVSHIP_CONNECT", to_text(session_settings(submission.properties(false)))},
                      {"PYTHONPATH", join(shipment.spark.python_path(), ":")},
                      {"SPARK_HOME", shipment.spark.home}}};
    if (!submission.job.empty()) command.arguments.push_back(submission.job);
    command.arguments.append_range(submission.job_arguments);
    return {.command = command, .secret_variables = {"SPARK_REMOTE", "ENVSHIP_CONNECT"}};
  }
};

}  // namespace

const BackendKind connect_backend{.master_prefix = "sc://",
                                  .example = "sc://HOST:PORT",
                                  .make = make<Connect>,
                                  .driver_packages = {"pandas", "pyarrow", "grpcio", "grpcio-status",
                                                      "googleapis-common-protos", "zstandard", "setuptools"}};

}  // namespace envship::cluster
