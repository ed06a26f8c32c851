"""Jobs that several suites submit, each with the check of what it prints."""

import hashlib

from kit import result_of, run

# A value that a shell, a properties file and YARN would each change, and a job that says whether it arrived whole.
AWKWARD_SECRET = " marker-$HOME `id` {{PWD}} \"é\\\n'"
SECRET_JOB = """
import hashlib, json, os
from pyspark import SparkContext
def digest(_):
    return hashlib.sha256(os.environ["DB_LOGIN"].encode()).hexdigest()
print("RESULT", json.dumps([digest(0), *SparkContext().parallelize([0], 1).map(digest).collect()]))
"""


def check_secret_job(output, *folders):
    """The secret reached the driver and a task, and stands in no file of the folders, plain or in hex."""
    assert result_of(output) == [hashlib.sha256(AWKWARD_SECRET.encode()).hexdigest()] * 2
    spellings = ["-e", "marker-", "-e", b"marker-".hex()]
    assert run("grep", "-rlF", *spellings, "-", *folders, input=output, status=None).stdout == ""


# A job that says where it ran. It needs numpy, pandas and pyarrow.
PANDAS_JOB = """
import json, sys
import numpy as np
from pyspark.sql import SparkSession
from pyspark.sql.functions import pandas_udf

spark = SparkSession.builder.config("spark.ui.enabled", "false").getOrCreate()
spark.sparkContext.setLogLevel("WARN")
rows = spark.sparkContext.parallelize(range(4), 4).map(lambda n: (int(np.arange(n + 1).sum()), sys.prefix)).collect()
double = pandas_udf(lambda values: values * 2, "long")
doubled = sorted(row[0] for row in spark.range(4, numPartitions=2).select(double("id")).collect())
prefixes = sorted({row[1] for row in rows})
sums = [row[0] for row in rows]
print("RESULT", json.dumps({"sums": sums, "doubled": doubled, "prefixes": prefixes, "driver": sys.prefix}))
spark.stop()
"""


def check_pandas_job(output, shipped="/envship-"):
    result = result_of(output)
    assert result["sums"] == [0, 1, 3, 6]
    assert result["doubled"] == [0, 2, 4, 6]
    assert all(shipped in prefix for prefix in [*result["prefixes"], result["driver"]])
    return result
