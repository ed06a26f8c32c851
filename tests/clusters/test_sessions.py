"""The Python module, in live sessions."""

import json
import shutil

import services
from services import in_notebook_environment

import kit
from kit import ROOT, envship, make_wheel, result_of, write

LIVE = """
import json, os, signal, sys, time, warnings
import envship
from pyspark.sql import SparkSession
from pyspark.sql.functions import pandas_udf, udf

settings, start, old, new = json.loads(sys.argv[1])
builder = SparkSession.builder
for key, value in settings.items():
    builder = builder.config(key, value)
if start == "session":
    spark = envship.session(builder)
else:
    spark = builder.getOrCreate()
    envship.attach(spark)

def version(_):
    import late
    return late.VERSION

plain, vectorised = udf(version), pandas_udf(lambda values: values.map(version), "string")
kinds = [lambda function=function: spark.range(1, numPartitions=1).select(function("id")).first()[0] for function in (plain, vectorised)]
classic = "spark.remote" not in settings
if classic:
    rdd = spark.sparkContext.parallelize([0], 1).map(version)
    kinds.append(lambda: rdd.collect()[0])
    cached = spark.sparkContext.parallelize([0], 1).map(lambda _: time.time()).cache()
    first = cached.collect()

def versions():
    found = set()
    for kind in kinds:
        try:
            found.add(kind())
        except Exception as error:
            found.add("missing" if "No module named 'late'" in str(error) else str(error))
    return sorted(found)

seen = {"before": versions()}
try:
    envship.install(spark, old, new)
except envship.EnvshipError as error:
    seen["failed"] = ["late" in str(error), "late" in envship.list_packages(spark)]
seen["installed"] = [envship.install(spark, old).installed, versions(), version(0)]
with warnings.catch_warnings(record=True) as warned:
    warnings.simplefilter("always", UserWarning)
    seen["upgraded"] = [envship.install(spark, new).stale, versions(), any("already imported late" in str(one.message) for one in warned)]
if classic:
    assert cached.collect() == first
    def executor(_):
        return int(open(f"/proc/{os.getppid()}/stat").read().split()[3])
    killed = spark.sparkContext.parallelize([0], 1).map(executor).first()
    os.kill(killed, signal.SIGKILL)
    assert versions() == ["2.0"]
    assert spark.sparkContext.parallelize([0], 1).map(executor).first() != killed
seen["removed"] = [envship.uninstall(spark, "late").removed, versions()]
print("RESULT", json.dumps(seen))
"""


def check_live_install(variables, settings, start="session"):
    wheels = [str(make_wheel("wheels", "late", version)) for version in ("1.0", "2.0")]
    settings = {name: str(value) for name, value in settings.items()}
    output = in_notebook_environment(
        variables, "python", write("live.py", LIVE), json.dumps([settings, start, *wheels])
    ).stdout
    assert result_of(output) == {
        "before": ["missing"],
        "failed": [True, False],
        "installed": [{"late": "1.0"}, ["1.0"], "1.0"],
        "upgraded": [["late"], ["2.0"], True],
        "removed": [{"late": "2.0"}, ["missing"]],
    }


QUICK = {"spark.task.maxFailures": 2, "spark.ui.enabled": "false"}


def test_a_call_with_the_wrong_arguments_says_how_to_write_it():
    for arguments, advice in (("'six'", 'install(spark, "NAME")'), ("None, ['six']", "install(spark, *packages)")):
        code = f"import envship; envship.install({arguments})"
        assert advice in kit.run("python", "-Bc", code, env={"PYTHONPATH": kit.ROOT / "python"}, status=1).stderr


def test_install_on_local_cluster_with_spark_3_5():
    check_live_install(services.spark("3.5"), {"spark.master": "local-cluster[1,1,1024]", **QUICK})


def test_attach_and_install_on_standalone_with_spark_4(tmp_path):
    variables = services.spark("4")
    with kit.standalone_cluster(tmp_path, variables, worker_env={"ENVSHIP_NODE_CACHE": tmp_path / "far"}) as master:
        check_live_install(variables, {"spark.master": master, **QUICK}, "attach")
    assert not list(tmp_path.glob("envship-*"))


def test_install_on_yarn(hadoop):
    variables = {**services.spark("3.5"), **hadoop.variables}
    check_live_install(
        variables, {**services.yarn_settings(variables), "spark.master": "yarn", "spark.executor.instances": 1, **QUICK}
    )


def test_install_and_submit_over_spark_connect(tmp_path):
    variables = services.spark("4")
    with services.connect_server(tmp_path, variables) as remote:
        check_live_install(variables, {"spark.remote": remote})
        write("helper.py", "def triple(n):\n    return 3 * n\n")
        write(
            "job.py",
            "import helper\nfrom pyspark.sql import SparkSession\nfrom pyspark.sql.functions import udf\nprint('RESULT', SparkSession.builder.getOrCreate().range(2, 3).select(udf(helper.triple)('id')).first()[0])\n",
        )
        assert result_of(envship("submit", "--remote", remote, "job.py", env=variables).stdout) == 6


def test_spark_4s_data_sources_and_workers_without_the_daemon(tmp_path):
    variables = services.spark("4")
    write(
        "job.py",
        """
        from pyspark.sql import SparkSession
        from pyspark.sql.datasource import DataSource, DataSourceReader
        import pyarrow

        class Reader(DataSourceReader):
            def read(self, partition):
                yield (__import__("alpha").VERSION,)

        class Source(DataSource):
            def schema(self):
                return f"v{__import__('alpha').VERSION[0]} string"
            def reader(self, schema):
                return Reader()

        spark = SparkSession.builder.getOrCreate()
        spark.dataSource.register(Source)
        print("RESULT", spark.read.format("Source").load().first().v1)
        """,
    )
    with kit.standalone_cluster(tmp_path, variables) as master:
        settings = {"spark.python.use.daemon": "false", "spark.executorEnv.ENVSHIP_NODE_CACHE": tmp_path / "cold"}
        flags = [
            "--master",
            master,
            "--with",
            make_wheel("wheels", "alpha"),
            "--with",
            "pyarrow",
            *services.conf_flags(settings),
        ]
        assert result_of(envship("submit", *flags, "job.py", env=variables).stdout) == 1.0


def test_typed_results_errors_and_a_wrong_python_before_spark_starts():
    code = """
import envship, json, pyspark
from pyspark.sql import SparkSession
packed = envship.pack("out", "/dev/null", format="bundle", python="3.11")
published = envship.publish("store", packed.path)
errors = []
for attempt in (lambda: envship.pack("x.tar", "absent.txt"), lambda: envship.session(SparkSession.builder, published.uri)):
    try:
        attempt()
    except envship.EnvshipError as error:
        errors.append(error.message)
print("RESULT", json.dumps([packed.path.name, published.python, errors, pyspark.SparkContext._gateway is None]))
"""
    name, python, errors, unstarted = result_of(
        in_notebook_environment(services.spark("4"), "python", "-c", code).stdout
    )
    assert (name, python[:4], unstarted) == ("out", "3.11", True)
    assert errors[0].startswith("absent.txt is not a file")
    assert "3.11" in errors[1]
    assert "3.12" in errors[1]


def test_the_example_notebook_in_a_real_kernel():
    shutil.copy(ROOT / "examples/notebook.ipynb", ".")
    in_notebook_environment(services.spark("4"), "jupyter-execute", "notebook.ipynb", "--inplace")
    with open("notebook.ipynb") as file:
        shown = {cell["id"]: json.dumps(cell.get("outputs")) for cell in json.load(file)["cells"]}
    assert "Ready: Python" in shown["session"]
    assert "['1.5 kB', '3.0 MB']" in shown["use"]
    assert "<td>humanize</td>" in shown["list"]
