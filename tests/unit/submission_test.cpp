#include "spark/submission.hpp"

#include <gtest/gtest.h>

#include "base/secrets.hpp"
#include "check/check.hpp"

namespace envship::test {
namespace {

TEST(Submission, AListJoinsTheOneThatSparkWouldUse) {
  spark::Submission submission;
  submission.add_flag("--conf", "spark.files=overridden");
  submission.add_flag("--files", "a, b");
  submission.apply({.lists = {{"spark.files", {"b", "ours"}}}});
  EXPECT_EQ(submission.flags(), (Strings{"--files", "a,b,ours"}));
}

TEST(Submission, PropertiesAreReadAsJavaReadsThem) {
  const spark::Properties expected{{"a", "1"}, {"b", "x=y"}, {"c", "one,two"}, {"d", "C:\\e"}};
  EXPECT_EQ(spark::parse_properties("# no\n! no\na 1\r\n  b = x=y \nc:one,\\\n   two\nd\tC:\\\\e"), expected);
  EXPECT_EQ(spark::parse_properties(spark::format_properties(expected)), expected);
}

TEST(Submission, PropertiesKeepTheirEscapesThroughAPrivateFile) {
  const spark::Properties expected{{"a", "\x01"}, {"b", "Café 😀"}, {"c", "x\r\n"}, {"d:e f", "=g"}};
  EXPECT_EQ(spark::parse_properties(R"(a \u0001
b Caf\u00e9 \uD83D\uDE00
c x\r\n
d\:e\ f = =g)"),
            expected);
  EXPECT_EQ(spark::parse_properties(spark::format_properties(expected)), expected);
  EXPECT_THROW(std::ignore = spark::parse_properties("a C:\\users"), Error);
}

TEST(Submission, ASecretForJavaKeepsTheUsersOwnOptions) {
  spark::Submission submission;
  submission.set("spark.my.password", " padded ");
  Command command;
  submission.conceal_secrets("/private").tell(command, Environ(Environ::Map{{"SPARK_SUBMIT_OPTS", "-Dmine=1"}}));
  EXPECT_EQ(command.variables["SPARK_SUBMIT_OPTS"], R"(-Dmine=1 "@/private.java")");
}

TEST(Secrecy, GoesByTheWordsOfANameAndByItsValue) {
  using enum Secrecy;
  const std::vector<std::tuple<std::string, std::string, Secrecy>> cases{
      {"spark.hadoop.fs.s3a.session.token", "x", certain},
      {"spark.executorEnv.OPENAI_API_KEY", "x", certain},
      {"spark.ssl.keyStorePassword", "x", certain},
      {"PGPASSWORD", "x", certain},
      {"spark.hadoop.fs.azure.sas.data.acct.blob.core.windows.net", "x", certain},
      {"spark.sql.catalog.prod.credential", "x", certain},
      {"STRIPE_KEY", "rk_0a1b2c3d4e5f6g7h8i", certain},
      {"db", "jdbc:sqlserver://host;user=me;password=x", certain},
      {"db", "jdbc:oracle:thin:me/x@host:1521/db", certain},
      {"remote", "sc://host:443/;token=x", certain},
      {"hub", "Endpoint=sb://host/;SharedAccessKey=x", certain},
      {"jaas", R"(Login required username="me" password="x y";)", certain},
      {"jars", "https://open.example/a.jar,s3a://AKIA:x/y@bucket/b.jar", certain},
      {"options", R"({"user":"me","password":"x"})", certain},
      {"header", "Authorization: Bearer x", certain},
      {"jaas", R"(Login required password = "x";)", certain},
      {"db", "postgresql://me:9x/y@host/db", certain},
      {"spark.acme.partition.key", "event_date_2024_01", possible},
      {"spark.hadoop.fs.s3a.encryption.key", "arn:aws:kms:here:1:key/2", none},
      {"spark.mesos.driver.secret.names", "/db/pw", none},
      {"spark.acme.eos_token", "</s>", none},
      {"page", "https://forum.example/t/topic/1", none},
      {"spark.acme.sort.key", "day", possible},
      {"spark.acme.tokenizer", "words", none},
      {"spark.acme.max_tokens", "512", none},
      {"spark.executorEnv.TOKENIZERS_PARALLELISM", "1", none},
      {"spark.kubernetes.container.image.pullSecrets", "ours", none},
      {"spark.kubernetes.driver.secretKeyRef.DB_PASSWORD", "db:password", none},
      {"spark.hadoop.fs.s3a.aws.credentials.provider", "x", none},
      {"db", "jdbc:mysql://me@host:3306/db?allowPublicKeyRetrieval=true", none},
      {"spark.master", "k8s://https://host:6443", none},
      {"data", "abfss://raw@account.example/x", none}};
  for (const auto& [name, value, secrecy] : cases) EXPECT_EQ(secrecy_of(name, value), secrecy) << name << "=" << value;
}

TEST(Diagnose, KnownFailuresGetTheirFix) {
  const auto fix = [](std::string_view output) { return check::diagnose(output).value_or(check::Finding()).fix; };
  EXPECT_TRUE(fix("ModuleNotFoundError: No module named 'cv2'\n").contains("opencv-python-headless"));
  EXPECT_TRUE(fix("ImportError: /lib64/libm.so.6: version `GLIBC_2.27' not found").contains("--target"));
  EXPECT_TRUE(fix("[PYTHON_VERSION_MISMATCH] Python in worker has different version").contains("PYSPARK_PYTHON"));
  EXPECT_TRUE(fix("java.lang.OutOfMemoryError: Java heap space").contains("--driver-memory"));
  EXPECT_TRUE(fix("Container killed by YARN for exceeding physical memory limits").contains("memoryOverhead"));
  EXPECT_EQ(fix("ValueError: the job's own"), "");
}

}  // namespace
}  // namespace envship::test
