"""MinIO, and Spark reading from it."""

import itertools
import os
import random
import time

import pytest
import services

import kit
import releases
from kit import envship, envship_json, make_wheel, result_of, run, write


@pytest.fixture(scope="module")
def minio(work):
    with services.minio(work / "minio") as started:
        yield started


def test_a_job_reads_its_layers_from_s3a_and_uses_a_maven_package(minio, tmp_path):
    variables = {**services.spark("3.5"), **minio.variables}
    connector = services.maven_jars(
        "s3a", "org.apache.hadoop:hadoop-aws:3.3.4", "com.amazonaws:aws-java-sdk-bundle:1.12.262"
    )
    # A Maven repository on this machine, so that Ivy needs no settings for the network.
    [jar] = services.maven_jars("commons-csv", "org.apache.commons:commons-csv:1.10.0").iterdir()
    write("repository/org/example/csv/1.0/csv-1.0.jar", jar.read_bytes())
    write(
        "repository/org/example/csv/1.0/csv-1.0.pom",
        "<project><groupId>org.example</groupId><artifactId>csv</artifactId><version>1.0</version></project>",
    )
    write(
        "ivy.xml",
        f'<ivysettings><settings defaultResolver="here"/><resolvers><ibiblio name="here" m2compatible="true" root="file://{tmp_path}/repository"/></resolvers></ivysettings>',
    )
    write(
        "job.py",
        """
        import json, sys
        from pyspark import SparkContext
        context = SparkContext()
        row = context._jvm.org.apache.commons.csv.CSVFormat.DEFAULT.getDelimiterString()
        print("RESULT", json.dumps([row, context.parallelize([0]).map(lambda _: [__import__("alpha").VERSION, sys.prefix]).first()]))
        """,
    )
    settings = {f"spark.{role}.extraClassPath": f"{connector}/*" for role in ("driver", "executor")}
    settings |= {
        "spark.jars.ivySettings": tmp_path / "ivy.xml",
        "spark.jars.ivy": tmp_path / "ivy",
        "spark.executorEnv.ENVSHIP_NODE_CACHE": tmp_path / "far",
    }
    with kit.standalone_cluster(tmp_path, variables) as master:
        flags = [
            "--master",
            master,
            "--store",
            "s3://bucket/envs",
            "--packages",
            "org.example:csv:1.0",
            "--with",
            make_wheel("wheels", "alpha"),
        ]
        delimiter, (version, prefix) = result_of(
            envship("submit", *flags, *services.conf_flags(settings), "job.py", env=variables).stdout
        )
    assert (delimiter, version) == (",", "1.0")
    assert prefix.startswith(f"{tmp_path}/far")
    assert "Fetching s3a://bucket/envs/layers/" in next(tmp_path.glob("work-0/*/0/stderr")).read_text()


def test_multipart_uploads_through_a_proxy_that_drops_stalls_and_answers_503(minio, tmp_path):
    faults = itertools.cycle(["drop", None, None, "busy", None, None, None])
    stalled, parts = [], []

    def proxy(request):
        fault = next(faults)
        if not stalled:
            stalled.append(request.path)
            time.sleep(6)
            return None
        if fault == "busy":
            return 503, "<Error><Code>SlowDown</Code></Error>"
        answer = kit.forward(minio.variables["AWS_ENDPOINT_URL"][7:], request)
        parts.extend([request.path] if "partNumber" in request.path else [])
        # A dropped answer is the hard case: the store has done what was asked.
        return None if fault else answer

    large = make_wheel("wheels", "large", files={"large.bin": random.Random(1).randbytes(70_000_000), "large.py": ""})
    with kit.http_server(proxy) as url:
        flaky = {**minio.variables, "AWS_ENDPOINT_URL": url, "ENVSHIP_HTTP_TIMEOUT": 3}
        uri = envship("publish", "--store", "s3://bucket/flaky", "--with", large, env=flaky).stdout.strip()
    assert len(set(parts)) >= 3
    envship(
        "pack",
        "--env",
        uri,
        "--format",
        "exe",
        "-o",
        "python",
        env={**minio.variables, "ENVSHIP_CACHE_DIR": tmp_path / "cache"},
    )
    run("./python", "-c", "import large")


def test_a_store_on_another_endpoint_than_hadoops_leaves_the_jobs_own_buckets_there(minio):
    write("conf/spark-defaults.conf", "spark.hadoop.fs.s3a.endpoint http://127.0.0.1:1\n")
    flags = ["--for", "spark-defaults", "--master", "spark://127.0.0.1:7077", "--store", "s3://bucket/other"]
    conf = envship_json("conf", *flags, env={**minio.variables, "SPARK_CONF_DIR": "conf"})["conf"]
    assert conf["spark.hadoop.fs.s3a.bucket.bucket.endpoint"] == minio.variables["AWS_ENDPOINT_URL"]
    assert "spark.hadoop.fs.s3a.endpoint" not in conf


@pytest.mark.essential
def test_credentials_from_a_profile_and_gc(minio, tmp_path):
    keys = minio.variables
    write(
        "credentials",
        f"[team]\r\naws_access_key_id = tester\r\naws_secret_access_key = {keys['AWS_SECRET_ACCESS_KEY']}\r\n",
    )
    write("config", f"[profile team]\nendpoint_url = {keys['AWS_ENDPOINT_URL']}\n")
    profile = {
        "AWS_PROFILE": "team",
        "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "credentials",
        "AWS_CONFIG_FILE": tmp_path / "config",
    }
    uri = envship("publish", "--store", "s3://bucket/a b", env=profile).stdout.strip()
    assert envship_json("publish", "--store", "s3://bucket/a b", env=profile)["uploaded"] == 0
    assert [one["uri"] for one in envship_json("store ls", "s3://bucket/a b", env=profile)["environments"]] == [uri]
    envship("store", "gc", "s3://bucket/a b", "--older-than", "0s", env=profile)
    assert not os.path.exists(minio.bucket / "a b/layers")


@pytest.mark.parametrize(
    ("change", "store", "cause"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "marker-wrong"}, "s3://bucket", "refused the credentials"),
        ({"AWS_ENDPOINT_URL": "http://127.0.0.1:1"}, "s3://bucket", "is unreachable"),
        (
            {"AWS_ACCESS_KEY_ID": None, "AWS_SHARED_CREDENTIALS_FILE": "/dev/null", "PATH": ""},
            "s3://bucket",
            "no AWS credentials",
        ),
        ({}, "s3://absent", "NoSuchBucket"),
    ],
)
def test_each_failure_is_named(minio, change, store, cause):
    said = envship("store", "ls", store, env={**minio.variables, **change}, status=1, timeout=15).stderr
    assert cause in said
    assert "marker" not in said


def test_a_buckets_own_settings_in_an_included_site_file(minio):
    settings = {
        "endpoint": "AWS_ENDPOINT_URL",
        "access.key": "AWS_ACCESS_KEY_ID",
        "secret.key": "AWS_SECRET_ACCESS_KEY",
    }
    for_bucket = {
        f"fs.s3a.bucket.bucket.{key}": f"<![CDATA[{minio.variables[name]}]]>" for key, name in settings.items()
    }
    services.site_file(write("conf/ours.xml"), for_bucket)
    include = '<xi:include xmlns:xi="http://www.w3.org/2001/XInclude" href="ours.xml"/>'
    write("conf/core-site.xml", f"\ufeff<configuration>\r\n<!-- <property> -->{include}</configuration>".encode())
    others = {"AWS_ENDPOINT_URL": "http://127.0.0.1:1", "AWS_ACCESS_KEY_ID": "other", "HADOOP_CONF_DIR": "conf"}
    printed = envship("conf", "--for", "livy", "--store", "s3://bucket/own", write("job.py"), env=others).stdout
    assert (minio.bucket / "own/layers").exists()
    assert "fs.s3a.endpoint" not in printed


def test_a_store_without_conditional_writes(minio):
    def proxy(request):
        if "If-None-Match" in request.headers:
            return 501, "<Error><Code>NotImplemented</Code></Error>"
        return kit.forward(minio.variables["AWS_ENDPOINT_URL"][7:], request)

    with kit.http_server(proxy) as url:
        envship("publish", "--store", "s3://bucket/plain", env={**minio.variables, "AWS_ENDPOINT_URL": url})
    assert len(envship_json("store ls", "s3://bucket/plain", env=minio.variables)["environments"]) == 1


@pytest.mark.essential
def test_a_race_for_a_tag_on_s3(minio):
    releases.check_race_for_a_tag("s3://bucket/raced", minio.variables)
