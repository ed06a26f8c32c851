#include "sandbox.hpp"

namespace envship::test {
namespace {

using Precedence = Sandbox;

TEST_F(Precedence, AFlagBeatsTheClusterWhichBeatsTheTopOfTheProfile) {
  write("envship.toml", R"(
    default-cluster = "prod"
    python = "3.10"
    store = "s3://top"
    target = "rhel-8"
    with = ["a"]
    conf.spark.x = "top"
    conf.spark.y = "top"
    conf.spark.z = "top"
    [cluster.prod]
    python = "3.11"
    store = "s3://prod"
    with = ["conda:b"]
    conf.spark.x = "prod"
    conf.spark.y = "prod")");
  const config::Config config = configured({.python = "3.12", .with = {"c"}}, "--conf spark.x=flag");
  EXPECT_EQ(config.packages.python, "3.12");
  EXPECT_EQ(config.transport.store, "s3://prod");
  EXPECT_EQ(config.target.platform.str(), "x86_64-glibc2.28");
  EXPECT_EQ(config.packages.wheels, (Strings{"c", "a"}));
  EXPECT_EQ(config.packages.conda, Strings{"b"});
  EXPECT_EQ(config.submission.properties(false),
            (spark::Properties{{"spark.x", "flag"}, {"spark.y", "prod"}, {"spark.z", "top"}}));
}

TEST_F(Precedence, TheMasterComesFromAFlagAProfileSparksDefaultsOrAVariable) {
  EXPECT_EQ(configured({}).cluster.master, "local[*]");
  variables = {{"MASTER", "spark://variable"}, {"SPARK_CONF_DIR", root() / "conf"}};
  EXPECT_EQ(configured({}).cluster.master, "spark://variable");
  variables["SPARK_REMOTE"] = "sc://variable";
  EXPECT_EQ(configured({}).cluster.master, "sc://variable");
  write("conf/spark-defaults.conf", "spark.master spark://defaults");
  EXPECT_EQ(configured({}).cluster.master, "spark://defaults");
  EXPECT_EQ(configured({}, "", {.master = "k8s://"}).cluster.master, "k8s://");
  write("envship.toml", "master = 'spark://profile'");
  EXPECT_EQ(configured({}, "", {.master = "k8s://"}).cluster.master, "spark://profile");
  EXPECT_EQ(configured({}, "--master yarn").cluster.master, "yarn");
}

TEST_F(Precedence, AGatewayIgnoresThisMachinesDefaults) {
  variables = {{"DEPLOY_MODE", "client"}, {"SPARK_CONF_DIR", root() / "conf"}};
  write("conf/spark-defaults.conf", "spark.x here");
  const config::Config config = configured({}, "--master livy+http://host");
  EXPECT_TRUE(config.cluster.submitted_elsewhere);
  EXPECT_EQ(config.cluster.deploy_mode, "cluster");
  EXPECT_EQ(config.submission.get("spark.x"), "");
}

TEST_F(Precedence, TheSparkThatSubmitsSaysWhichVersionRuns) {
  const auto version = [&](const config::Flags& flags, const std::string& master) {
    return configured(flags, "--master " + master).cluster.spark.str();
  };
  EXPECT_EQ(version({}, "yarn"), "4.1.2");
  EXPECT_EQ(version({}, "mesos://host"), "3.5");
  local_spark = {.version = Version("3.4.1")};
  EXPECT_EQ(version({.target = "emr-6"}, "yarn"), "3.4.1");
  EXPECT_EQ(version({.target = "emr-6"}, "livy+http://host"), "3.3");
  EXPECT_EQ(version({.target = "emr-6", .spark_version = "3.1"}, "livy+http://host"), "3.1");
  EXPECT_THROW(version({.spark_version = "new"}, "yarn"), Error);
}

TEST_F(Precedence, TheServersVariableGivesWayToAMasterOnlyForASubmission) {
  const config::Surroundings here{Environ({{"ENVSHIP_SERVER", "http://variable"}}), root(), root() / "settings"};
  EXPECT_EQ(server_to_submit_to({}, here), "http://variable");
  write("envship.toml", "master = 'yarn'");
  EXPECT_EQ(server_to_submit_to({}, here), "");
  EXPECT_EQ(server_to_ask("", here), "http://variable");
  EXPECT_EQ(server_to_ask("http://flag", here), "http://flag");
}

TEST_F(Precedence, TheRunTimeVirtualenvBecomesPackages) {
  const std::string key = " --conf spark.pyspark.virtualenv.";
  const config::Config config =
      configured({}, key + "enabled=true" + key + "type=conda" + key + "packages=a>1,<2:b" + key +
                         "requirements=" + write("list.txt", "# exported\npython=3.9.1\nc=1\n").native());
  EXPECT_EQ(config.packages.conda, (Strings{"c=1", "a>1,<2", "b"}));
  EXPECT_EQ(config.packages.python, "3.9");
  EXPECT_EQ(config.submission.get("spark.pyspark.virtualenv.enabled"), "false");
}

}  // namespace
}  // namespace envship::test
