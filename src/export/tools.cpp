#include "export/tools.hpp"

namespace envship::exports {
namespace {

/// Printed settings end up in files and histories, so each tool must get a secret by a way of its own.
Tool tool(config::Implied implied, decltype(Tool::settings) settings, const char* own_way_for_secrets) {
  implied.own_way_for_secrets = own_way_for_secrets;
  return {std::move(implied), settings};
}

constexpr const char* from_aws = "keep it in AWS Secrets Manager, and read it in the job";
constexpr const char* from_hadoop =
    "keep it in Hadoop's credential provider, or in the secrets of the cluster behind Livy";
constexpr const char* from_file =
    "put it in a private --properties-file of your own, or use `envship submit --secret NAME`";
constexpr const char* from_builder = R"(set it on the session's builder, as .config("spark.executorEnv.NAME", value))";

const std::map<std::string, Tool> tools{
    {"airflow",
     tool({.master = "yarn"}, for_airflow, "keep it in an Airflow connection or variable, and pass it in `env_vars`")},
    {"dataproc", tool({.master = "yarn", .target = "dataproc-2.2"}, for_dataproc,
                      "keep it in Secret Manager, and read it in the job")},
    {"dcos", tool({.master = "mesos://"}, for_dcos, "use DC/OS's secret store, with spark.mesos.driver.secret.names")},
    {"emr", tool({.master = "yarn", .target = "emr-7"}, for_emr, from_aws)},
    {"emr-serverless", tool({.master = "yarn", .target = "emr-serverless-7"}, for_emr_serverless, from_aws)},
    {"glue", tool({.target = "glue-5", .submitted_elsewhere = true}, for_glue, from_aws)},
    {"livy", tool({.master = "livy+"}, for_livy, from_hadoop)},
    {"running-session", tool({.is_interactive = true}, for_running_session, from_builder)},
    {"session", tool({.is_interactive = true}, for_session, from_builder)},
    {"spark-defaults", tool({}, for_spark_defaults, from_file)},
    {"spark-operator", tool({.master = "k8s://"}, for_spark_operator,
                            "put it in a Kubernetes Secret, and name that in the application's `envFrom`")},
    {"spark-submit", tool({}, for_spark_submit, from_file)},
    {"sparkmagic", tool({.master = "livy+"}, for_sparkmagic, from_hadoop)},
    {"zeppelin", tool({.master = "livy+"}, for_zeppelin, from_hadoop)}};

}  // namespace

Strings tool_names() { return tools | std::views::keys | std::ranges::to<Strings>(); }

const Tool& tool_named(const std::string& name) {
  if (tools.contains(name)) return tools.at(name);
  throw Error("unknown platform `{}`; did you mean `{}`?", name, closest(name, tool_names()))
      .hint("the platforms are {}", join(tool_names(), ", "));
}

}  // namespace envship::exports
