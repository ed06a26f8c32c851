#include "cluster/run.hpp"

namespace envship::spark {
namespace {

constexpr std::string_view driver_script =
#include "cluster/connect_driver.py.inc"
    ;

}  // namespace

Command connect_command(const Installation& spark, const Submission& submission) {
  Properties conf = submission.properties(false);
  // The address may hold a token, so it travels in a variable.
  Command command{.arguments = {take(conf, "spark.pyspark.driver.python"), "-c", std::string(driver_script)},
                  .variables = {{"SPARK_REMOTE", take(conf, "spark.remote")},
                                {"PYTHONPATH", join(spark.python_path(), ":")},
                                {"SPARK_HOME", spark.home}}};
  Json settings{{"python", take(conf, "spark.pyspark.python")},
                {"artifacts",
                 {{"file", split(take(conf, "spark.files"), ",")},
                  {"archive", split(take(conf, "spark.archives"), ",")},
                  {"pyfile", split(take(conf, "spark.submit.pyFiles"), ",")}}}};
  std::erase_if(conf, [](const auto& setting) {
    return starts_with_any(setting.first, {"spark.executorEnv.", "spark.master", "spark.submit."});
  });
  settings["conf"] = conf;
  command.variables["ENVSHIP_CONNECT"] = to_text(settings);
  if (!submission.job.empty()) command.arguments.push_back(submission.job);
  command.arguments.append_range(submission.job_arguments);
  return command;
}

}  // namespace envship::spark
