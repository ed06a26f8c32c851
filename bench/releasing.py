"""Releases: starting one, and searching many."""

import hashlib
import itertools
import json
from pathlib import Path

import inputs
import kit
from harness import Row, medians, seconds
from kit import ENVSHIP, envship_json, write

RUNS = 15


def stand_in_for_spark():
    """Its spark-submit ends at once, so the whole command is envship's own time."""
    write("spark/jars/spark-core_2.13-4.1.2.jar")
    write("spark/bin/spark-submit", "#!/bin/sh\n").chmod(0o755)
    return {"SPARK_HOME": Path("spark").absolute(), "JAVA_HOME": "/"}


def many_releases(store, count):
    """Each has the first one's packages, but for its version of urllib3."""
    [first] = Path(store, "releases").iterdir()
    record = json.loads(first.read_text())
    for number in range(1, count):
        record["commit"] = hashlib.sha1(str(number).encode()).hexdigest()
        record["packages"]["urllib3"] = f"{1 + number % 2}.{number % 27}.{number % 5}"
        write(first.with_name(f"{record['manifest']}-{release_id(record)}.json"), json.dumps(record))


def release_id(record):
    built = [record[key] for key in ("manifest", "entry", "commit", "clean")]
    return hashlib.sha256(json.dumps(built, separators=(",", ":"), sort_keys=True).encode()).hexdigest()[:16]


def releases():
    store, caches = Path("store").absolute(), itertools.count()
    write("job.py", "import pandas\n")
    envship_json("publish", "--env", inputs.reference(), "--store", store, "--tag", "daily:prod", "job.py")
    spark = stand_in_for_spark()
    submit = [ENVSHIP, "submit", "--master", "yarn", "--deploy-mode", "cluster", "--store", store]
    submit += ["--conf", f"spark.hadoop.yarn.resourcemanager.webapp.address=127.0.0.1:{kit.free_port()}"]

    def from_empty_cache():
        return seconds(
            *submit,
            "--release",
            "daily:prod",
            env={**spark, "ENVSHIP_CACHE_DIR": Path(f"caches/{next(caches)}").absolute()},
        )

    took = medians(RUNS, submit=from_empty_cache)["submit"]
    yield Row("`submit --release` of the 1 GB prefix but for Spark, empty cache", 1000 * took, "ms", target=200)
    fetched = sum(layer.stat().st_size for layer in Path("caches").rglob("*.layer"))
    yield Row("Layers that it downloads", fetched / 1e6, "MB")

    many_releases(store, 1000)
    find = ["find", "--store", store, "urllib3<2"]
    assert len(envship_json("release find", *find[1:])["releases"]) >= 499
    took = medians(RUNS, find=lambda: seconds(ENVSHIP, "release", *find))["find"]
    yield Row("`release find` among 1,000 releases", 1000 * took, "ms", target=1000)
