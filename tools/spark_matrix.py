"""python tools/spark_matrix.py [SPARK..]: runs a pandas UDF job on real Spark, to test src/spark/compatibility.toml."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import build

JOB = """
import numpy, pandas, pyarrow, sys
from pyspark.sql import SparkSession
from pyspark.sql.functions import pandas_udf

spark = SparkSession.builder.config("spark.sql.execution.arrow.enabled", "true").getOrCreate()
frame = spark.createDataFrame(pandas.DataFrame({"n": [1, 2], "flag": [True, False]}))
result = frame.select(pandas_udf(lambda n: n * 2, "long")("n").alias("n"), "flag").toPandas()
assert sorted(result.n) == [2, 4]
"""

# For each Spark: what envship chooses by itself, then what lies just outside.
CELLS = {
    "2.4.8": [""],
    "3.0.3": [""],
    "3.1.3": [""],
    "3.2.4": ["", "--with pandas==2.0.3"],
    "3.3.4": ["", "--with pandas==2.0.3", "--python 3.11"],
    "3.4.4": [""],
    "3.5.5": ["", "--python 3.12"],
    "4.0.1": [""],
    "4.1.2": [""],
    "4.2.1": [""],
    "4.3.0": [""],
}


def main() -> None:
    envship = build.command()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.py").write_text(JOB)
        for spark in sys.argv[1:] or CELLS:
            for cell in CELLS[spark]:
                submit = [
                    str(envship),
                    "submit",
                    "--no-check",
                    "--upgrade",
                    "--json",
                    "--env",
                    "/dev/null",
                    "--spark-version",
                    spark,
                    *cell.split(),
                ]
                plan = json.loads(
                    subprocess.run([*submit, "--dry-run", "job.py"], cwd=folder, capture_output=True).stdout
                )
                ran = subprocess.run(
                    [*submit, "--master", "local[1]", "job.py"], cwd=folder, capture_output=True, text=True
                )
                errors = [
                    line
                    for line in ran.stderr.splitlines()
                    if "Error" in line.partition(":")[0] or line.startswith("error")
                ]
                versions = [plan.get("packages", {}).get(name, "") for name in ("pandas", "pyarrow", "numpy")]
                result = "passes" if ran.returncode == 0 else f"fails: {''.join(errors[-1:])[:90]}"
                print(
                    "|",
                    " | ".join([spark, plan.get("python", ""), *versions, f"`{cell}`" if cell else "default", result]),
                    "|",
                    flush=True,
                )


main()
