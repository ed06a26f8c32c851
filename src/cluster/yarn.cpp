#include "cluster/backends.hpp"
#include "cluster/yarn_application.hpp"

namespace envship::cluster {
namespace {

class Yarn final : public Backend {
 public:
  using Backend::Backend;

  /// NodeManagers keep a file of HDFS for later jobs, but never one that came from the submitter. So there is always a
  /// store.
  [[nodiscard]] Route route() const override {
    return Backend::route() == Route::from_here ? Route::layers_in_store : Backend::route();
  }
  [[nodiscard]] bool is_told_not_to_wait() const override {
    return in_cluster_mode() && !yarn_client_waits(config().submission);
  }
  /// YARN gives the driver every file before it starts, and makes each of them executable.
  [[nodiscard]] bool needs_boot_archive() const override { return false; }
  [[nodiscard]] std::string driver_variables_key() const override { return "spark.yarn.appMasterEnv."; }

  [[nodiscard]] std::string send(const Locations& locations, spark::Settings& settings) const override {
    const std::string on_nodes = Backend::send(locations, settings);
    // YARN's own key, or Spark would fetch the files a second time. Before 3.0, --files would replace it.
    if (spark() >= Version(3, 0) || config().cluster.submitted_elsewhere)
      settings.lists["spark.yarn.dist.files"] = settings.lists.extract(spark::files_list.key).mapped();
    return on_nodes;
  }

  [[nodiscard]] Launch launch(const Plan& plan, const Shipment& shipment) const override {
    spark::Submission submission = plan.submission;
    if (in_cluster_mode()) submission.apply({.lists = {{"spark.yarn.tags", {plan.run_name}}}});
    if (config().secret_names.empty()) return spark_submit(submission, shipment);
    // YARN copies a container's variables into its logs, so secrets go in a file, through the private staging folder.
    const fs::path file = shipment.private_file.parent_path() / "envship-secrets";
    spark::Settings settings{
        .lists = {{spark() >= Version(3, 0) ? "spark.yarn.dist.files" : spark::files_list.key, {file}}}};
    pass_variable(settings, bundle::secrets_file_variable, file.filename());
    submission.apply(settings);
    Launch launch = spark_submit(submission, shipment);
    launch.private_files[file] = bundle::encode_secrets(config().secrets());
    return launch;
  }

  [[nodiscard]] std::unique_ptr<Run> start(const Plan& plan) const override {
    return in_cluster_mode() ? start_yarn_application(plan, config().here.variables) : Backend::start(plan);
  }
};

}  // namespace

const BackendKind yarn_backend{.master_prefix = "yarn",
                               .example = "yarn",
                               .make = make<Yarn>,
                               .reopen = reopen_yarn_application,
                               .has_default_store = true};

}  // namespace envship::cluster
