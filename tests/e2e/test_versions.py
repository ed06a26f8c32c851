"""Which Python and which Spark a project gets."""

import json

import pytest

import kit
from kit import envship, make_wheel, write

pytestmark = pytest.mark.usefixtures("wheels")


def plan(*flags, **options):
    result = envship("submit", "--dry-run", "--json", "--no-check", *flags, write("job.py"), **options)
    return json.loads(result.stdout) | {"said": result.stderr}


@pytest.fixture
def aged(wheels):
    for python in ("cp310", "cp311"):
        make_wheel(wheels, "aged", tag=f"{python}-{python}-manylinux_2_17_x86_64")
    make_wheel(wheels, "aged", "2.0")


def test_a_pin_gets_the_newest_python_that_it_has_a_wheel_for(aged):
    write("requirements.txt", "alpha==1.0\naged==1.0\n")
    chosen = plan()
    assert chosen["python"].startswith("3.11.")
    assert "Choosing Python 3.11, as aged==1.0 has no wheel for 3.12" in chosen["said"]
    assert "aged" in envship("inspect", "--python", "3.12", status=1).stderr
    write("requirements.txt", "aged\n")
    assert plan()["python"].startswith("3.12.")


def test_so_does_a_locked_package(aged, wheels):
    write("pyproject.toml", kit.PROJECT.replace("alpha<2", "aged<2"))
    kit.run(kit.UV, "lock", "--no-index", "--find-links", wheels)
    assert plan()["python"].startswith("3.11.")


def test_numpy_of_2020_runs_where_spark_allows_its_python(online):
    write("requirements.txt", "numpy==1.19.5\ndocopt==0.6.2\n")
    assert kit.evaluate("import numpy, sys; print(sys.version[:3])", "--spark-version", "3.5") == "3.9"


def test_python_on_the_command_line_wins_over_a_pipfiles():
    write("Pipfile", '[requires]\npython_version = "3.6"\n')
    assert "choose one with --python" in envship("inspect", status=1).stderr
    assert "warning: using Python 3.12, although Pipfile names 3.6" in envship("inspect", "--python", "3.12").stderr


@pytest.mark.parametrize("code", ["print 'hello'", "try: pass\nexcept OSError, error: pass", "import urllib2"])
def test_python_2_is_called_so(code):
    said = envship("check", write("job.py", code + "\n"), status=1).stdout
    assert "Python 2" in said
    assert "--python" not in said
    assert "--with" not in said


@pytest.mark.parametrize(
    ("name", "text", "spark"),
    [
        ("requirements.txt", "pyspark==3.5.5", "3.5.5"),
        ("requirements.txt", "PySpark[sql] >=3.3, <3.5", "3.4"),
        ("requirements.txt", "pyspark>=3", "4.1.2"),
        ("Pipfile", '[packages]\npyspark = "~=3.5.1"', "3.5"),
        ("environment.yml", "dependencies: [python=3.12, pyspark=3.5]", "3.5"),
    ],
)
def test_with_no_spark_here_the_projects_pin_chooses_one(name, text, spark):
    write(name, text)
    chosen = plan()
    assert chosen["spark"] == spark
    assert "warning" not in chosen["said"]


@pytest.fixture
def laptops_spark():
    return {"SPARK_HOME": write("spark/jars/spark-core_2.13-4.0.1.jar").parents[1]}


def test_a_pin_for_another_spark_gets_one_line(laptops_spark):
    write("requirements.txt", "pyspark==3.5.5\n")
    chosen = plan(env=laptops_spark)
    assert chosen["spark"] == "4.0.1"
    assert sum("3.5.5" in line and "4.0.1" in line for line in chosen["said"].splitlines()) == 1


@pytest.mark.parametrize(
    ("flags", "spark"),
    [
        ("--master livy+http://127.0.0.1:1", "3.5"),
        (
            "--master k8s://https://127.0.0.1:1 --deploy-mode cluster --conf spark.kubernetes.container.image=spark:3.4.1",
            "3.4.1",
        ),
    ],
)
def test_a_remote_clusters_version_is_not_the_laptops(flags, spark, laptops_spark):
    chosen = plan(*flags.split(), "--store", "hdfs://nowhere/store", env=laptops_spark)
    assert chosen["spark"] == spark
    assert ("Assuming Spark" in chosen["said"]) == (spark == "3.5")


def test_the_clusters_spark_constrains_what_needs_pyspark(wheels):
    for version, needs in (("2.0", ">=3.4,<3.5"), ("3.0", ">=3.5,<3.6"), ("3.3", ">=3.5.3,<3.6"), ("4.0", ">=4")):
        make_wheel(wheels, "lake", version, requires=["pyspark" + needs])
    write("requirements.txt", "lake\npyspark==3.5.5\n")
    for spark, lake in (("4.1", "4.0"), ("3.5.5", "3.3"), ("3.5", "3.0"), ("3.4", "2.0")):
        assert plan("--spark-version", spark)["packages"] == {"lake": lake}
    write("requirements.txt", "lake==4.0\n")
    assert "lake 4.0 needs pyspark>=4" in envship("check", "--spark-version", "3.5").stdout


def test_the_embedded_spark_takes_a_java_that_suits_it_and_tells_its_version():
    write("requirements.txt", "pyspark==3.5.5\n")
    code = """
        import importlib.metadata as metadata, json, os, pyspark
        in_task = pyspark.SparkContext().parallelize([0], 1).map(lambda _: metadata.version("pyspark")).collect()
        print("RESULT", json.dumps([metadata.version("pyspark"), *in_task, os.environ["JAVA_HOME"]]))
        """
    suitable = kit.java_home(17)
    unsuitable = write("java/release", 'JAVA_VERSION="25"\n').parent
    write("java/bin/java")
    for java in (suitable, unsuitable):
        result = kit.result_of(
            envship("submit", "--master", "local[1]", write("job.py", code), env={"JAVA_HOME": java}).stdout
        )
        assert result[:2] == ["3.5.5", "3.5.5"]
        assert (result[2] == str(java)) == (java == suitable)
