#include "sandbox.hpp"

namespace envship::test {
namespace {

class Planning : public Sandbox {
 protected:
  [[nodiscard]] cluster::Plan plan(const std::string& spark, const std::string& flags,
                                   const std::string& store = "s3://b", const config::Implied& implied = {}) const {
    const config::Config config = configured({.spark_version = spark, .store = store}, flags, implied);
    const auto backend = cluster::backend_for(config);
    backend->refuse_what_cannot_work();
    const auto launcher = [this](const std::string&) { return write("run"); };
    return backend->plan(
        {.manifest = {.layers = {{"1"}}, .job = {{"job"}}},
         .job = {.title = "job.py", .script = write("job.py"), .starter = [this] { return write("starter.py"); }},
         .store_uri = replace_all(store, "s3:", "s3a:"),
         .spark = {.submit = "/spark/bin/spark-submit"},
         .run_name = "name",
         .private_file = "/private",
         .launcher = launcher,
         .local_launcher = launcher,
         .boot_archive = [this](const fs::path&) { return write("run.tar.gz"); },
         .layer_file = [this](const bundle::LayerRef& layer) { return root() / layer.file_name(); },
         .public_file = [this](const std::string& name, std::string_view text) { return write(name, text); }});
  }

  /// The driver's Python, the workers', and the lists, with "here:" or "store:" for the folder of each file.
  [[nodiscard]] std::string summary(const cluster::Plan& planned) const {
    std::string text;
    for (const std::string key :
         {"pyspark.driver.python", "pyspark.python", "archives", "files", "yarn.dist.files", "mesos.uris"}) {
      Strings entries = split(planned.submission.get("spark." + key), ",");
      for (std::string& entry : entries) {
        const std::string name = fs::path(entry).filename();
        if (entry.starts_with(root().native())) entry = "here:" + name;
        if (entry.starts_with("s3a://b/")) entry = "store:" + name;
      }
      if (!entries.empty())
        text += std::format(" {}{}", key.starts_with("pyspark") ? "" : key + "=", join(entries, ","));
    }
    return text.substr(1);
  }
};

const std::string in_cluster = " --deploy-mode cluster";

TEST_F(Planning, K26EachManagerAndMode) {
  EXPECT_EQ(summary(plan("4.1", "--master local")), "here:run here:run");
  EXPECT_EQ(summary(plan("2.4", "--master spark://h", "")),
            "here:run ./run files=here:run,here:1.layer,here:job.layer");
  EXPECT_EQ(summary(plan("3.5", "--master yarn")),
            "here:run ./run yarn.dist.files=here:run,store:1.layer,here:job.layer");
  EXPECT_EQ(summary(plan("2.4", "--master yarn" + in_cluster)),
            "./run ./run files=here:run,store:1.layer,here:job.layer");
  EXPECT_EQ(summary(plan("2.4", "--master k8s://h")), "here:run ./run files=here:run,store:1.layer,here:job.layer");
  EXPECT_EQ(summary(plan("3.1", "--master k8s://h" + in_cluster)),
            "./envship/run ./envship/run archives=store:run.tar.gz#envship,store:1.layer,store:job.layer");
  EXPECT_EQ(summary(plan("3.5", "--master k8s://h" + in_cluster)),
            "./envship/run ./envship/run archives=store:run.tar.gz#envship files=store:1.layer,store:job.layer");
  EXPECT_EQ(summary(plan("3.5", "--master mesos://h" + in_cluster)),
            "./run ./run mesos.uris=store:run.tar.gz,store:1.layer,store:job.layer");
  EXPECT_EQ(summary(plan("2.4", "--master livy+http://h")),
            "./run ./run yarn.dist.files=store:run,store:1.layer,store:job.layer");
}

TEST_F(Planning, RefusesWhatCannotWork) {
  EXPECT_THROW(std::ignore = plan("4.1", "--master spark://h" + in_cluster), Error);
  EXPECT_THROW(std::ignore = plan("3.0", "--master k8s://h" + in_cluster), Error);
  EXPECT_THROW(std::ignore = plan("3.5", "--master k8s://h" + in_cluster, ""), Error);
  EXPECT_THROW(std::ignore = plan("3.5", "--deploy-mode client", "s3://b", {.master = "yarn"}), Error);
  EXPECT_THROW(std::ignore = plan("2.3", "--master yarn"), Error);
  EXPECT_THROW(std::ignore = plan("4.0", "--master mesos://h"), Error);
  EXPECT_THROW(std::ignore = plan("3.5", "--master yarn --packages a:b_2.11:1"), Error);
}

TEST_F(Planning, OnlyWhatTheClusterCannotFetchFromHereIsUploaded) {
  EXPECT_FALSE(plan("4.1", "--master local").uploads);
  const cluster::Uploads for_yarn = plan("4.1", "--master yarn").uploads.value();
  EXPECT_TRUE(for_yarn.manifest.job.empty() && for_yarn.files.empty());
  const auto files =
      plan("4.1", "--master livy+http://h --archives " + write("own.zip").native() + "#own").uploads.value().files;
  EXPECT_EQ(files, (std::vector{root() / "run", root() / "starter.py", root() / "own.zip"}));
}

TEST_F(Planning, OnlySpark4WithAJvmHereNeedsTheDriversLink) {
  EXPECT_EQ(plan("4.0", "--master yarn").driver_link, "./run");
  for (const auto* flags : {"--master local", "--remote sc://h", "--master yarn --deploy-mode cluster"})
    EXPECT_EQ(plan("4.0", flags).driver_link, "") << flags;
  EXPECT_EQ(plan("3.5", "--master yarn").driver_link, "");
}

TEST_F(Planning, WhatIsPrintedIsWhatIsLaunchedLessItsSecrets) {
  for (const std::string cluster :
       {"--master yarn --deploy-mode cluster", "--remote sc://h/;token=marker", "--master livy+http://h"}) {
    const cluster::Plan planned = plan("4.1", cluster + " --conf spark.my.password=marker");
    const cluster::Launch& launch = planned.launch;
    const Json printed = to_print(planned);
    EXPECT_EQ(printed.value("command", Strings()), launch.command.arguments) << cluster;
    EXPECT_FALSE(to_text(printed).contains("marker")) << printed;
    const auto settings = launch.command.variables.find("ENVSHIP_CONNECT");
    const std::string in_variable = settings == launch.command.variables.end() ? "" : settings->second.value_or("");
    const std::string in_file = launch.private_files.empty() ? "" : launch.private_files.begin()->second.reveal();
    EXPECT_TRUE((in_file + in_variable + to_text(launch.request)).contains("marker")) << cluster;
  }
}

}  // namespace
}  // namespace envship::test
