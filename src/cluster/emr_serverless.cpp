// The settings for EMR Serverless, which takes a Python environment only as an archive and through variables.
#include "cluster/backends.hpp"

namespace envship::cluster {
namespace {

class EmrServerless final : public Backend {
 public:
  using Backend::Backend;

  [[nodiscard]] std::string send(const Locations& locations, spark::Settings& settings) const override {
    if (!needs_boot_archive()) return Backend::send(locations, settings);
    // Spark copies an archive whose suffix it does not know.
    return send_in_archive(locations, settings, spark::archives_list.key);
  }

  [[nodiscard]] std::string driver_variables_key() const override { return "spark.emr-serverless.driverEnv."; }

  void add_own_settings(spark::Settings& settings, const Shipment&) const override {
    const std::string python = settings.values.at("spark.pyspark.python");
    for (const auto* name : {"PYSPARK_PYTHON", "PYSPARK_DRIVER_PYTHON"}) pass_variable(settings, name, python);
  }
};

}  // namespace

std::unique_ptr<Backend> emr_serverless(const config::Config& config) { return make<EmrServerless>(config); }

}  // namespace envship::cluster
