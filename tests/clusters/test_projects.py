"""Whole projects on real YARN, whose NodeManagers see neither the checkout nor the build cache."""

import json
import shlex
import tempfile
from pathlib import Path

import pytest
import services

import kit
import projects
from kit import envship, envship_json, make_wheel, result_of, run, write
from projects import repository


@pytest.fixture
def checkout(work):
    (work / "checkouts").mkdir(exist_ok=True)
    return Path(tempfile.mkdtemp(dir=work / "checkouts"))


def on_yarn(hadoop, tmp_path, mode="cluster", series="3.5"):
    variables = {**services.spark(series), **hadoop.variables}
    # No path of the driver's is then one of an executor's, as on a cluster whose nodes have other disks or users.
    apart = {"spark.executor.instances": 1, "spark.executorEnv.ENVSHIP_NODE_CACHE": tmp_path / "executors"}
    if mode == "cluster":
        apart["spark.yarn.appMasterEnv.ENVSHIP_NODE_CACHE"] = tmp_path / "driver"
    settings = services.conf_flags(services.yarn_settings(variables) | apart)
    return ["--master", "yarn", "--deploy-mode", mode, *settings], variables


@pytest.fixture
def etl(checkout):
    repository(checkout, projects.ETL, projects.ETL_UNCOMMITTED)
    return ["--with", make_wheel("wheels", "alpha"), *projects.ETL_FLAGS]


@pytest.mark.parametrize("series", ["2.4", "4"])
def test_a_job_finds_its_project_and_nothing_private(hadoop, checkout, etl, tmp_path, series, work):
    flags, variables = on_yarn(hadoop, tmp_path, series=series)
    script = checkout / "jobs/daily/etl.py"
    script.write_text(
        f"import os\nassert not os.path.exists({str(checkout)!r}) and not os.listdir({str(work / 'cache')!r})\n{script.read_text()}"
    )
    ran = envship("submit", *flags, *etl, "jobs/daily/etl.py", env=variables, cwd=checkout)
    result = result_of(ran.stdout)
    assert result["driver"] == result["task"] == projects.ETL_ON_A_NODE
    assert result["name"] == "etl.py"
    assert "(1 over 10 MB left behind)" in ran.stderr


def test_in_client_mode_the_driver_has_the_checkout_itself(hadoop, checkout, etl, tmp_path):
    flags, variables = on_yarn(hadoop, tmp_path, "client")
    result = result_of(envship("submit", *flags, *etl, "jobs/daily/etl.py", env=variables, cwd=checkout).stdout)
    assert result["task"] == projects.ETL_ON_A_NODE
    assert (result["driver"]["shared copy"], (checkout / "out/new.txt").read_text()) == ("written", "written")
    assert not list(checkout.glob(".envship*"))


@pytest.mark.parametrize("shape", projects.SHAPES)
def test_each_shape_runs_with_no_flag(hadoop, checkout, tmp_path, shape):
    files, typed_in, words, expected = projects.SHAPES[shape]
    flags, variables = on_yarn(hadoop, tmp_path)
    result = result_of(
        envship("submit", *flags, *words, env=variables, cwd=repository(checkout, files) / typed_in).stdout
    )
    assert result["driver"] == result["task"] == expected
    assert result["arguments"] == words[2 if words[0].startswith("-") else 1 :]


def test_printed_settings_run_a_published_project_with_no_checkout(hadoop, checkout, tmp_path):
    flags, variables = on_yarn(hadoop, tmp_path)
    repository(checkout, projects.PACKAGE)
    store = ["--store", "hdfs:///projects"]
    [step] = envship_json("conf", "--for", "emr", *store, *flags, "-m", "shop.jobs.daily", env=variables, cwd=checkout)
    uri = envship(
        "publish", *store, "--spark-version", "3.5", "-m", "shop.jobs.daily", env=variables, cwd=checkout
    ).stdout.strip()
    kit.remove(checkout)

    run(variables["SPARK_HOME"] / "bin/spark-submit", "--master", "yarn", *step["Args"], env=variables, cwd="/")
    application = hadoop.last_application()
    [log] = hadoop.folder.glob(f"node-*/logs/{application['id']}/*_000001/stdout")
    result = result_of(log.read_text())
    assert result["driver"] == result["task"] == projects.IN_PACKAGE, shlex.join(step["Args"])

    hadoop.shell("-put", write("start.py", "from shop.jobs.daily import main\nmain()\n"), "/start.py")
    result = result_of(envship("submit", *flags, "--env", uri, "hdfs:///start.py", env=variables).stdout)
    assert result["driver"] == result["task"] == projects.IN_PACKAGE


def test_the_shell_has_the_project(hadoop, checkout, tmp_path):
    flags, variables = on_yarn(hadoop, tmp_path, "client")
    line = "import json; from shop.jobs.daily import look; print('\\nRESULT', json.dumps(sc.parallelize([0], 1).map(lambda _: look()).first()))\n"
    output = envship("shell", *flags, input=line, env=variables, cwd=repository(checkout, projects.PACKAGE)).stdout
    assert result_of(output) == projects.IN_PACKAGE


NOTEBOOK = """
import json, os, sys
import envship
from pyspark.sql import SparkSession
from pyspark.sql.functions import udf

settings, wheel = json.loads(sys.argv[1])
builder = SparkSession.builder
for key, value in settings.items():
    builder = builder.config(key, value)
spark = envship.session(builder, include="lookup.csv")

def look(_):
    import helper, importlib.util
    return f"{helper.WORD} {open('lookup.csv').read()} {os.path.exists('private.csv')} {bool(importlib.util.find_spec('late'))}"

def seen():
    in_sql = spark.range(1, numPartitions=1).select(udf(look)("id")).first()[0]
    assert "spark.remote" in settings or spark.sparkContext.parallelize([0], 1).map(look).first() == in_sql
    return in_sql

steps = [seen()]
for word, letter in (("edited", "b"), ("again", "c"), ("edited", "b")):
    with open("helper.py", "w") as module, open("lookup.csv", "w") as table:
        module.write(f"WORD = {word!r}")
        table.write(letter)
    steps.append(seen())
envship.install(spark, wheel)
envship.attach(spark)
print("RESULT", json.dumps([*steps, seen(), "late" in envship.list_packages(spark)]))
"""


def check_notebook(variables, settings, checkout):
    for name, text in {
        "helper.py": "WORD = 'first'",
        "lookup.csv": "a",
        "private.csv": "",
        "notebook.py": NOTEBOOK,
    }.items():
        write(checkout / name, text)
    arguments = json.dumps([{name: str(value) for name, value in settings.items()}, str(make_wheel("wheels", "late"))])
    output = services.in_notebook_environment(variables, "python", "notebook.py", arguments, cwd=checkout).stdout
    edits = [f"{seen} False False" for seen in ("edited b", "again c", "edited b")]
    assert result_of(output) == ["first a False False", *edits, "edited b False True", True]


def test_a_module_beside_a_notebook_and_its_edits_reach_executors(hadoop, checkout):
    variables = {**services.spark("3.5"), **hadoop.variables}
    check_notebook(
        variables,
        {**services.yarn_settings(variables), "spark.master": "yarn", "spark.executor.instances": 1},
        checkout,
    )


def test_over_spark_connect(checkout, tmp_path, work):
    variables = services.spark("4")
    with services.connect_server(tmp_path, variables, hidden=[work / "checkouts", work / "cache"]) as remote:
        check_notebook(variables, {"spark.remote": remote}, checkout / "notebook")
        files = {
            **projects.PACKAGE,
            "src/shop/jobs/daily.py": """
                from pathlib import Path
                from pyspark.sql import SparkSession, functions
                from .. import prices
                look = lambda _: f"{prices.VAT} {open('conf/prod.yaml').read()} {(Path(__file__).parents[3] / 'conf/prod.yaml').read_text()}"
                print(SparkSession.builder.getOrCreate().range(1).select(functions.udf(look)("id")).first()[0])
                """,
        }
        ran = envship(
            "submit",
            "--remote",
            remote,
            "-m",
            "shop.jobs.daily",
            env=variables,
            cwd=repository(checkout / "job", files),
        )
        assert ran.stdout == "19 prod prod\n"
