#include "export/tools.hpp"

#include "base/report.hpp"
#include "base/secrets.hpp"
#include "cache/cache.hpp"
#include "output/artifact.hpp"
#include "pipeline/run.hpp"
#include "store/publish.hpp"

namespace envship::steps {
namespace {

using spark::Manager;
using spark::Properties;
using spark::Submission;
using spark::take;

Rendered as_json(const Json& data) { return {data, to_text(data, 2) + "\n"}; }
Rendered as_line(const Strings& words) { return {{{"command", words}}, shell_line(words) + "\n"}; }

std::string job_or_blank(const Submission& submission) { return submission.job.empty() ? "JOB.py" : submission.job; }

Properties conf_of(const Submission& submission) {
  Properties conf = submission.properties(false);
  for (const auto* key : {"spark.master", "spark.submit.deployMode"}) conf.erase(key);
  return conf;
}

Strings conf_flags(const Properties& conf) {
  Strings words;
  for (const auto& [key, value] : conf) words.append_range(Strings{"--conf", key + "=" + value});
  return words;
}

Strings with_job(Strings words, const Submission& submission) {
  words.push_back(job_or_blank(submission));
  words.append_range(submission.job_arguments);
  return words;
}

Rendered for_spark_submit(const Submission& submission) {
  Strings words = submission.flags();
  if (!submission.job.empty()) words = with_job(words, submission);
  return {{{"arguments", words}, {"conf", submission.properties(false)}}, shell_line(words) + "\n"};
}

Rendered for_defaults(const Submission& submission) {
  return {{{"conf", submission.properties(false)}}, spark::format_properties(submission.properties(false))};
}
Rendered for_livy(const Submission& submission) { return as_json(livy_body(submission)); }

Rendered for_sparkmagic(const Submission& submission) {
  const Json body{{"conf", livy_body(submission).at("conf")}};
  return {body, "%%configure -f\n" + to_text(body, 2) + "\n"};
}

Rendered for_zeppelin(const Submission& submission) {
  Properties properties;
  for (const auto& [key, value] : livy_body(submission).at("conf").get<Properties>()) properties["livy." + key] = value;
  return {{{"properties", properties}}, "%livy.conf\n" + spark::format_properties(properties)};
}

Rendered for_dcos(const Submission& submission) {
  return as_line(
      {"dcos", "spark", "run", "--submit-args=" + shell_line(with_job(conf_flags(conf_of(submission)), submission))});
}

Rendered for_airflow(const Submission& submission) {
  const Json arguments{{"task_id", fs::path(job_or_blank(submission)).stem()},
                       {"application", job_or_blank(submission)},
                       {"application_args", submission.job_arguments},
                       {"deploy_mode", submission.get("spark.submit.deployMode", "client")},
                       {"conf", conf_of(submission)}};
  std::string text = "SparkSubmitOperator(\n";
  for (const auto& [name, value] : arguments.items())
    text += std::format("    {}={},\n", name, replace_all(to_text(value, 4), "\n", "\n    "));
  return {arguments, text + ")\n"};
}

Rendered for_emr(const Submission& submission) {
  // EMR's defaults ship hive-site.xml under YARN's key. Spark adds --files to that, where a setting would replace it.
  Properties conf = conf_of(submission);
  const std::string files = take(conf, "spark.files") + "," + take(conf, "spark.yarn.dist.files");
  Strings words{"--deploy-mode", "cluster"};
  if (files != ",") words.append_range(Strings{"--files", std::string(trim(files, ","))});
  words.append_range(conf_flags(conf));
  if (const std::size_t size = join(with_job(words, submission), "").size(); size > 10'240) {
    throw Error("this step has {} characters, and EMR takes 10,240", size)
        .hint("every layer repeats the store's URI, so choose a shorter one");
  }
  return as_json(Json::array({{{"Type", "Spark"},
                               {"Name", fs::path(job_or_blank(submission)).stem()},
                               {"ActionOnFailure", "CONTINUE"},
                               {"Args", with_job(words, submission)}}}));
}

Rendered for_emr_serverless(const Submission& submission) {
  return as_json({{"sparkSubmit",
                   {{"entryPoint", job_or_blank(submission)},
                    {"entryPointArguments", submission.job_arguments},
                    {"sparkSubmitParameters", shell_line(conf_flags(conf_of(submission)))}}}});
}

Rendered for_dataproc(const Submission& submission) {
  // gcloud splits on commas unless the value opens with another separator between carets.
  std::string properties = "--properties=^|^spark.submit.deployMode=cluster";
  for (const auto& [key, value] : conf_of(submission)) properties += std::format("|{}={}", key, value);
  Strings words{"gcloud", "dataproc", "jobs", "submit", "pyspark", job_or_blank(submission), properties};
  if (!submission.job_arguments.empty()) words.emplace_back("--");
  words.append_range(submission.job_arguments);
  return as_line(words);
}

/// The operator refuses images, accounts and the namespace as Spark settings, since it has fields for them.
Rendered for_operator(const Submission& submission, const Version& spark) {
  Properties conf = conf_of(submission);
  const auto role = [&](const std::string& name) {
    Json fields{{"cores", to_number(submission.get("spark." + name + ".cores")).value_or(1)},
                {"memory", submission.get("spark." + name + ".memory", "1g")}};
    for (const auto& [field, key] :
         {std::pair{"image", "spark.kubernetes." + name + ".container.image"},
          {"serviceAccount", "spark.kubernetes.authenticate." + name + ".serviceAccountName"}}) {
      if (conf.contains(key)) fields[field] = take(conf, key);
    }
    return fields;
  };
  const std::string release = std::format("{}.{}.{}", spark[0], spark[1], spark[2]);
  Json metadata{{"name", normal_name(fs::path(job_or_blank(submission)).stem().native())}};
  if (conf.contains("spark.kubernetes.namespace")) metadata["namespace"] = take(conf, "spark.kubernetes.namespace");
  Json spec{{"type", "Python"},
            {"pythonVersion", "3"},
            {"mode", "cluster"},
            {"sparkVersion", release},
            {"image", take(conf, "spark.kubernetes.container.image", "spark:" + release)},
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

/// Glue's interpreter cannot be replaced, so it gets a zip of modules.
Rendered for_glue(Options options) {
  if (options.target.empty()) options.target = "glue-5";
  for (const auto& key : conf_of(options.submission) | std::views::keys | std::ranges::to<Strings>())
    report::warn(std::format("leaving out {}: give Spark's settings and jars to the Glue job itself", key));
  Context context(std::move(options), true);
  if (context.options.store.empty()) throw Error("Glue reads its files from S3").hint("give --store s3://BUCKET/PATH");
  const Prepared prepared(context, choose_origin(context), true, true);
  context.options.selection.modules_only = true;
  if (!context.options.no_check) enforce(check::check_binaries(subject_of(context, prepared.built)));
  const fs::path zip = cache::scratch().path() / "envship.zip";
  const auto code = prepared.built.job.transform([](const source::Job& job) { return job.code; });
  output::write_artifact(prepared.built.environment, code,
                         {.format = output::Format::py_files, .selection = context.options.selection}, zip);
  std::vector<fs::path> files{zip};
  if (context.job()) files.push_back(*context.job());
  bundle::Manifest listing = output::describe(prepared.built.environment, {});
  listing.variables["ENVSHIP_FILES"] = store::file_name(zip);
  if (!context.options.dry_run) store::publish(context.store(context.options.store), listing, {}, files);
  const std::string root = context.store_uri(context.options.store);
  const auto uri_of = [&](const fs::path& file) {
    return replace_all(root, "s3a://", "s3://") + "/" + store::file_name(file);
  };
  Json job{{"DefaultArguments", {{"--extra-py-files", uri_of(zip)}}}};
  if (context.job())
    job["Command"] = {{"Name", "glueetl"}, {"PythonVersion", "3"}, {"ScriptLocation", uri_of(files.back())}};
  return as_json(job);
}

/// What the Python module needs for a session that it starts, or for one that is running.
Rendered for_session(const Prepared& prepared, const Shipped& shipped, const Submission& submission) {
  return as_json({{"conf", submission.properties(false)},
                  {"launcher", shipped.artifact.local_launcher},
                  {"layers", shipped.artifact.layers},
                  {"python", prepared.bundle.manifest.python},
                  {"packages", prepared.built.environment.distributions()}});
}

struct Platform {
  Rendered (*render)(const Submission&) = nullptr;
  std::string master;  ///< Implied, for a platform that submits from elsewhere.
  std::string target;
};

const std::map<std::string, Platform> platforms{{"spark-submit", {for_spark_submit}},
                                                {"spark-defaults", {for_defaults}},
                                                {"session", {}},
                                                {"running-session", {}},
                                                {"livy", {for_livy, "livy+"}},
                                                {"sparkmagic", {for_sparkmagic, "livy+"}},
                                                {"zeppelin", {for_zeppelin, "livy+"}},
                                                {"dcos", {for_dcos, "mesos://"}},
                                                {"airflow", {for_airflow, "yarn"}},
                                                {"emr", {for_emr, "yarn", "emr-7"}},
                                                {"emr-serverless", {for_emr_serverless, "yarn", "emr-serverless-7"}},
                                                {"dataproc", {for_dataproc, "yarn", "dataproc-2.2"}},
                                                {"glue", {}},
                                                {"spark-operator", {nullptr, "k8s://"}}};

Submission fit_to_print(const Submission& submission, bool plain_s3) {
  Submission printable;
  const auto spelled = [&](const std::string& text) { return plain_s3 ? replace_all(text, "s3a://", "s3://") : text; };
  for (const auto& [key, value] : submission.properties(false)) {
    if (is_secret_setting(key)) report::note(std::format("Leaving out {}: set secrets on the platform itself", key));
    if (!is_secret_setting(key)) printable.set(key, without_credentials(spelled(value)));
  }
  for (const auto& flag : submission.other_flags()) printable.add_flag(flag, std::nullopt);
  printable.job = spelled(submission.job);
  printable.job_arguments = submission.job_arguments;
  return printable;
}

}  // namespace

Strings platform_names() { return platforms | std::views::keys | std::ranges::to<Strings>(); }

Rendered settings_for(const std::string& name, Options options) {
  if (!platforms.contains(name)) {
    throw Error("unknown platform `{}`; did you mean `{}`?", name, closest(name, platform_names()))
        .hint("the platforms are {}", join(platform_names(), ", "));
  }
  const Platform& platform = platforms.at(name);
  apply_profile(options);
  if (name == "glue") return for_glue(std::move(options));
  if (options.target.empty()) options.target = platform.target;
  if (!platform.master.empty()) {
    options.submission.set_unless_given("spark.master", platform.master);
    options.submission.set_unless_given("spark.submit.deployMode", "cluster");
  }
  Context context(std::move(options), !platform.master.empty());
  spark::Cluster cluster = context.cluster();
  // Whatever its master, a session that is running can only be given files, as one over Spark Connect is.
  if (name == "running-session") cluster = {.manager = Manager::standalone, .spark = cluster.spark};
  if (name == "running-session") context.options.store = context.options.image_base = "";
  if (name == "emr-serverless") cluster.manager = Manager::emr_serverless;
  std::optional<Prepared> prepared;
  const Shipped shipped = make_ready(context, cluster, prepared);
  const Submission printable =
      context.options.with_secrets ? shipped.submission : fit_to_print(shipped.submission, name.starts_with("emr"));
  if (name.ends_with("session")) return for_session(*prepared, shipped, printable);
  if (to_text(printable.properties(false)).contains(cache::root().native())) {
    report::note(std::format(
        "These settings name files in this machine's build cache{}; print them again after `envship cache prune`",
        shipped.published.empty() ? ", and no store was used" : ""));
  }
  return platform.render != nullptr ? platform.render(printable) : for_operator(printable, cluster.spark);
}

}  // namespace envship::steps
