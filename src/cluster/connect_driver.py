"""Gives a Spark Connect session the shipped environment, then runs the job, or a prompt, with that session active."""

import code
import json
import os
import runpy
import sys

from pyspark.sql import SparkSession

settings = json.loads(os.environ.pop("ENVSHIP_CONNECT"))
builder = SparkSession.builder
for key, value in settings["conf"].items():
    builder = builder.config(key, value)
spark = builder.getOrCreate()
for kind, paths in settings["artifacts"].items():
    if paths:
        spark.addArtifacts(*paths, **{kind: True})
spark.conf.set("spark.sql.execution.pyspark.python", settings["python"])

del sys.argv[0]
sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[0])) if sys.argv else ""
if sys.argv:
    runpy.run_path(sys.argv[0], run_name="__main__")
else:
    code.interact("The session is available as `spark`.", local={"spark": spark})
