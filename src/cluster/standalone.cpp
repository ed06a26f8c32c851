#include "cluster/backends.hpp"

namespace envship::cluster {
namespace {

class Standalone final : public Backend {
 public:
  using Backend::Backend;

  void refuse_own_limits() const override {
    if (in_cluster_mode())
      throw Error("Spark cannot run Python in cluster mode on a standalone master").hint("use --deploy-mode client");
  }

  [[nodiscard]] Launch launch(const Plan& plan, const Shipment& shipment) const override {
    spark::Submission submission = plan.submission;
    if (!config().secret_names.empty())
      submission.set(std::string("spark.executorEnv.") + bundle::secrets_variable,
                     bundle::encode_secrets(config().secrets()).reveal());
    return spark_submit(submission, shipment);
  }
};

}  // namespace

const BackendKind standalone_backend{
    .master_prefix = "spark://", .example = "spark://HOST:PORT", .make = make<Standalone>};

}  // namespace envship::cluster
