#include <gtest/gtest.h>

#include "runs/chatter.hpp"
#include "runs/traceback.hpp"

namespace envship::runs {
namespace {

TEST(Chatter, IsHiddenHoweverItIsCutIntoPieces) {
  const std::string log =
      "Using Spark's default log4j profile: org/apache/spark/log4j2-defaults.properties\n"
      "27/01/06 06:27:00 INFO Client: \n\t client token: N/A\n\t queue: default\n"
      "2027-01-06 06:27:00,123 INFO yarn.Client: Submitted\n"
      "{\"ts\":\"2027-01-06T06:27:00.123Z\",\"level\":\"INFO\",\"msg\":\"Running\"}\n"
      "27/01/06 06:27:00 WARN NativeCodeLoader: Unable to load native-hadoop library\n"
      "27/01/06 06:27:00 WARN TaskSchedulerImpl: Initial job has not accepted any resources\n"
      "2027-01-06 06:27:00,123 INFO shop.rules: a task's own line\n\tat home\n 50%\r"
      "java.io.IOException: no\n\tat a.B.c(B.java:1)\n\t... 3 more\n"
      "no end";
  for (const std::size_t piece : {1UZ, 7UZ, log.size()}) {
    std::string shown;
    ChatterFilter filter([&](std::string_view bytes) { shown += bytes; });
    for (std::size_t at = 0; at < log.size(); at += piece) filter.take(std::string_view(log).substr(at, piece));
    filter.finish();
    EXPECT_EQ(
        shown,
        "27/01/06 06:27:00 WARN TaskSchedulerImpl: Initial job has not accepted any resources\n"
        "2027-01-06 06:27:00,123 INFO shop.rules: a task's own line\n\tat home\n 50%\rjava.io.IOException: no\nno end");
  }
}

TEST(Traceback, HasTheCheckoutsPathsAndNoneOfSparksFrames) {
  EXPECT_EQ(last_traceback("Traceback (most recent call last):\n  File \"old.py\", line 1\nOld: 1\nlater output\n"
                           "Caused by: PythonException: Traceback (most recent call last):\n"
                           "  File \"/opt/spark/python/lib/pyspark.zip/pyspark/worker.py\", line 3, in main\n"
                           "    process()\n"
                           "  File \"/var/tmp/envship-185/0a1b/shop/rules.py\", line 2, in check\n"
                           "    parse()\n"
                           "  File \"/var/tmp/envship-185/9f/lib/python3.12/json/__init__.py\", line 9, in loads\n"
                           "ValueError: two\nlines\n\n\tat a.B.c(B.java:1)\n",
                           "/home/me/shop"),
            "Traceback (most recent call last):\n"
            "  File \"/home/me/shop/shop/rules.py\", line 2, in check\n"
            "    parse()\n"
            "  File \"/var/tmp/envship-185/9f/lib/python3.12/json/__init__.py\", line 9, in loads\n"
            "ValueError: two\nlines\n");
}

TEST(Traceback, KeepsItsCausesAndIsEmptyWhereThereIsNone) {
  const std::string chain =
      "Traceback (most recent call last):\n  File \"a.py\", line 1\nKeyError: 1\n\n"
      "The above exception was the direct cause of the following exception:\n\n"
      "Traceback (most recent call last):\n  File \"a.py\", line 3\nValueError: 2\n";
  EXPECT_EQ(last_traceback("output\n" + chain + "27/01/06 06:27:00 INFO ShutdownHookManager: done\n", ""), chain);
  EXPECT_EQ(last_traceback("output\n", ""), "");
}

}  // namespace
}  // namespace envship::runs
