#include "environment/environment.hpp"
#include "export/render.hpp"

namespace envship::exports {

/// The operator refuses images, accounts and the namespace as Spark settings, since it has fields for them.
Rendered for_spark_operator(const config::Config& config) {
  const spark::Submission submission = publish(config);
  const Version& version = config.cluster.spark;
  spark::Properties conf = conf_of(submission);
  const auto role = [&](const std::string& name) {
    Json fields{{"cores", to_number(submission.get("spark." + name + ".cores")).value_or(1)},
                {"memory", submission.get("spark." + name + ".memory", "1g")}};
    for (const auto& [field, key] :
         {std::pair{"image", "spark.kubernetes." + name + ".container.image"},
          {"serviceAccount", "spark.kubernetes.authenticate." + name + ".serviceAccountName"}}) {
      if (conf.contains(key)) fields[field] = spark::take(conf, key);
    }
    return fields;
  };
  const std::string release = std::format("{}.{}.{}", version[0], version[1], version[2]);
  Json metadata{{"name", normal_name(name_of_job(config))}};
  if (conf.contains("spark.kubernetes.namespace"))
    metadata["namespace"] = spark::take(conf, "spark.kubernetes.namespace");
  Json spec{{"type", "Python"},
            {"pythonVersion", "3"},
            {"mode", "cluster"},
            {"sparkVersion", release},
            {"image", spark::take(conf, "spark.kubernetes.container.image", "spark:" + release)},
            {"mainApplicationFile", job_or_blank(submission)},
            {"arguments", submission.job_arguments},
            {"driver", role("driver")},
            {"executor", role("executor")}};
  spec["driver"].emplace("serviceAccount", "spark-operator-spark");
  spec["executor"]["instances"] = to_number(submission.get("spark.executor.instances")).value_or(1);
  std::string text = std::format(
      "apiVersion: sparkoperator.k8s.io/v1beta2\nkind: SparkApplication\nmetadata: {}\nspec:\n", to_text(metadata));
  for (const auto& [key, value] : spec.items()) text += std::format("  {}: {}\n", key, to_text(value));
  text += "  sparkConf:\n";
  for (const auto& [key, value] : conf) text += std::format("    {}: {}\n", to_text(key), to_text(value));
  spec["sparkConf"] = conf;
  return {{{"apiVersion", "sparkoperator.k8s.io/v1beta2"},
           {"kind", "SparkApplication"},
           {"metadata", metadata},
           {"spec", spec}},
          text};
}

}  // namespace envship::exports
