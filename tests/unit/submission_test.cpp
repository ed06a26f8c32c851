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

TEST(Submission, NamingASecretIsNotOne) {
  EXPECT_TRUE(is_secret_setting("spark.hadoop.fs.s3a.session.token"));
  for (const auto* key : {"spark.kubernetes.container.image.pullSecrets", "spark.executorEnv.TOKENIZERS_PARALLELISM",
                          "spark.hadoop.fs.azure.sas.token.provider.type"})
    EXPECT_FALSE(is_secret_setting(key)) << key;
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
