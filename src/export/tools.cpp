#include "export/tools.hpp"

namespace envship::exports {
namespace {

const std::map<std::string, Tool> tools{
    {"airflow", {{.master = "yarn"}, for_airflow}},
    {"dataproc", {{.master = "yarn", .target = "dataproc-2.2"}, for_dataproc}},
    {"dcos", {{.master = "mesos://"}, for_dcos}},
    {"emr", {{.master = "yarn", .target = "emr-7"}, for_emr}},
    {"emr-serverless", {{.master = "yarn", .target = "emr-serverless-7"}, for_emr_serverless}},
    {"glue", {{.target = "glue-5", .submitted_elsewhere = true}, for_glue}},
    {"livy", {{.master = "livy+"}, for_livy}},
    {"running-session", {{.is_interactive = true}, for_running_session}},
    {"session", {{.is_interactive = true}, for_session}},
    {"spark-defaults", {{}, for_spark_defaults}},
    {"spark-operator", {{.master = "k8s://"}, for_spark_operator}},
    {"spark-submit", {{}, for_spark_submit}},
    {"sparkmagic", {{.master = "livy+"}, for_sparkmagic}},
    {"zeppelin", {{.master = "livy+"}, for_zeppelin}}};

}  // namespace

Strings tool_names() { return tools | std::views::keys | std::ranges::to<Strings>(); }

const Tool& tool_named(const std::string& name) {
  if (tools.contains(name)) return tools.at(name);
  throw Error("unknown platform `{}`; did you mean `{}`?", name, closest(name, tool_names()))
      .hint("the platforms are {}", join(tool_names(), ", "));
}

}  // namespace envship::exports
