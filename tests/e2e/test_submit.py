"""Jobs on real Spark."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

import kit
from jobs import PANDAS_JOB, check_pandas_job
from kit import envship, envship_json, make_wheel, result_of, write
from toolchain import ROOT

CLUSTER = ["--master", "local-cluster[2,1,1024]"]


def test_quickstart_runs_on_the_embedded_spark():
    result = envship("submit", ROOT / "examples/quickstart/job.py")
    assert "|     DE|100.0|119.0|" in result.stdout
    assert "Ready: Python 3.12" in result.stderr


def test_k30_k11_executors_run_the_shipped_environment_whatever_the_machine_says(work):
    write("job.py", PANDAS_JOB)
    write("requirements.txt", "numpy\npyspark==1.0.0\npy4j==0.0.1\n")
    stray = {
        "PYSPARK_PYTHON": "/no/python",
        "PYSPARK_DRIVER_PYTHON": "jupyter",
        "PYSPARK_DRIVER_PYTHON_OPTS": "lab",
        "PYTHONHOME": "/no",
    }
    result = envship("submit", *CLUSTER, "job.py", env=stray)
    ran = check_pandas_job(result.stdout, shipped=str(work / "node"))
    assert ran["prefixes"] == [ran["driver"]]
    assert "Leaving out pyspark and py4j" in result.stderr
    assert "Adding pandas and pyarrow" in result.stderr


def test_k26_standalone_workers_get_layers_code_and_the_users_own_files(tmp_path, small):
    variables = kit.spark("4.1.2")
    write(
        "app/library/__init__.py", "import pathlib\nTEXT = pathlib.Path(__file__).with_name('text.txt').read_text()\n"
    )
    write("app/library/text.txt", "local")
    write("listed.txt", "from the defaults")
    write("extra/helper.py", "VALUE = 7\n")
    kit.run("tar", "-czf", "own.tar.gz", "listed.txt")
    write("conf/spark-defaults.conf", f"\ufeff# A comment\r\nspark.files = {tmp_path}/listed.txt\r\n".encode())
    write(
        "app/job.py",
        """
        import json, sys
        from pyspark.sql import SparkSession
        from pyspark.sql.functions import udtf
        from pyspark.sql.types import IntegerType, StructType
        from pyspark.sql.udtf import AnalyzeResult

        def look(_):
            import helper, library, tools
            return [library.TEXT, helper.VALUE, tools.DATA, open("listed.txt").read(), open("own/listed.txt").read(), sys.prefix]

        class Named:
            @staticmethod
            def analyze():
                from space import second
                return AnalyzeResult(StructType().add(f"half{second.HALF}", IntegerType()))
            def eval(self):
                yield (1,)

        spark = SparkSession.builder.getOrCreate()
        seen = spark.sparkContext.parallelize([0], 1).map(look).first()
        print("RESULT", json.dumps([seen, udtf(Named)().columns, sys.argv[1:]]))
        """,
    )
    with kit.standalone_cluster(tmp_path, variables, worker_env={"ENVSHIP_NODE_CACHE": None}) as master:
        own = [
            "--archives",
            "own.tar.gz#own",
            "--py-files",
            "extra/helper.py",
            "--conf",
            "spark.python.use.daemon=false",
        ]
        options = ["--master", master, "--env", small, "--conf", f"spark.executorEnv.ENVSHIP_NODE_CACHE={tmp_path}/far"]
        output = envship(
            "submit",
            *options,
            *own,
            "app/job.py",
            "--env",
            "-x",
            env={**variables, "SPARK_CONF_DIR": tmp_path / "conf"},
        ).stdout
    seen, columns, arguments = result_of(output)
    assert seen[:5] == ["local", 7, "beside the module", "from the defaults", "from the defaults"]
    assert seen[5].startswith(f"{tmp_path}/far/")
    assert columns == ["half2"]
    assert arguments == ["--env", "-x"]
    assert list(tmp_path.glob("work-0/*/0/*.layer"))
    assert not list(tmp_path.glob("envship-*"))


def test_the_exit_status_is_the_jobs_and_a_known_failure_is_explained():
    write("three.py", "raise SystemExit(3)\n")
    envship("submit", "three.py", status=3)
    write("missing.py", "import sklearn\n")
    result = envship("submit", "--no-check", "missing.py", status=1)
    assert "No module named 'sklearn'" in result.stdout
    assert "add scikit-learn" in result.stderr.splitlines()[-1]


def test_ctrl_c_stops_the_driver():
    write("job.py", "import os, time\nprint(os.getpid(), flush=True)\ntime.sleep(600)\n")
    with subprocess.Popen([kit.ENVSHIP, "submit", "job.py"], stdout=subprocess.PIPE, start_new_session=True) as process:
        driver = Path(f"/proc/{int(process.stdout.readline())}/cmdline")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    kit.wait_for(lambda: not driver.exists() or not driver.read_text(), "the driver to end", 10)


def test_shell(small):
    line = "print('RESULT', sc.parallelize([0]).map(lambda _: len(__import__('tools').DATA)).first())\n"
    assert "RESULT 17" in envship("shell", "--env", small, input=line).stdout


def test_doctor_describes_each_node_and_saves_the_target():
    report = envship_json("doctor", *CLUSTER, "--save", "lab")
    assert [node["role"] for node in report["nodes"]] == ["driver", "executor 0", "executor 1"]
    glibc = os.confstr("CS_GNU_LIBC_VERSION").split()[1]
    assert {(node["glibc"], node["spark"], node["java"][:3]) for node in report["nodes"]} == {(glibc, "4.1.2", "17.")}
    assert report["differences"] == []
    assert f"x86_64-glibc{glibc}" in envship("check", "--target", "lab").stdout


def test_k29_an_edit_changes_only_the_jobs_layer_even_at_the_same_size_and_time(small):
    job = write("job.py", "import helper\n")
    helper = write("helper.py", "X = 1\n")
    before = envship_json("submit", "--dry-run", "--env", small, job)["layers"]
    times = helper.stat()
    helper.write_text("X = 2\n")
    os.utime(helper, ns=(times.st_atime_ns, times.st_mtime_ns))
    after = envship_json("submit", "--dry-run", "--env", small, job)["layers"]
    assert after[:-1] == before[:-1]
    assert after[-1] != before[-1]


def test_only_imported_code_and_named_files_travel():
    write(
        "job.py",
        "import importlib\nfrom app import core\ndef later():\n    import loose.part\nimportlib.import_module('plugin')\n",
    )
    for name in ("app/__init__.py", "app/sql/query.sql", "loose/part.py", "plugin.py", "sibling.py", "conf/a.yml"):
        write(name)
    write("app/core.py", "import sibling\n")
    for name in (".env", "app/.env", "app/py312/pyvenv.cfg", "data/big.csv", "unused.py", "conf/b.txt"):
        write(name, "private")
    envship("pack", "job.py", "--include", "conf/*.yml", "--format", "bundle", "-o", "out")
    mount = Path(kit.run("out/python", "-c", "import os; print(os.environ['ENVSHIP_MOUNT'])").stdout.strip())
    shipped = {name for name in kit.tree_digest(mount) if not name.startswith(".envship") and "__pycache__" not in name}
    assert shipped == {
        "job.py",
        "app/__init__.py",
        "app/core.py",
        "app/sql/query.sql",
        "loose/part.py",
        "plugin.py",
        "sibling.py",
        "conf/a.yml",
    }


def test_a_jobs_own_script_keeps_its_first_line():
    tool = write("bin/tool", "#!/usr/bin/env python3\nimport sys\nprint(sys.prefix)\n")
    tool.chmod(0o755)
    envship("pack", write("job.py"), "--include", "bin", "--format", "bundle", "-o", "out")
    code = "import os, sys; print(sys.prefix, flush=True); os.system('$ENVSHIP_MOUNT/bin/tool')"
    own, tools = kit.run("out/python", "-c", code).stdout.split()
    assert own == tools


def test_a_job_is_checked_against_a_finished_bundle(bundle):
    write("job.py", "import tools, absent\n")
    uri = envship("publish", "--env", bundle, "--store", "store").stdout.strip()
    for env in (bundle, uri):
        assert "imports absent" in envship("submit", "--dry-run", "--env", env, "job.py", status=1).stderr
    envship("submit", "--dry-run", "--env", bundle, "--with", make_wheel("wheels", "absent"), "job.py")
    assert (
        "not valid Python"
        in envship("publish", "--env", uri, "--store", "store", write("job.py", "def"), status=1).stderr
    )


def test_k30_a_driver_that_cannot_run_the_environment_is_sent_to_the_cluster(bundle):
    kit.forge_bundle(bundle, "future", glibc="2.99")
    said = envship("submit", "--env", "future", write("job.py"), status=1).stderr
    assert all(word in said for word in (os.confstr("CS_GNU_LIBC_VERSION"), "glibc 2.99", "--deploy-mode cluster"))
    said = envship("publish", "--env", "future", "--target", "centos-7", "--store", "store", "job.py", status=1).stderr
    assert "needs glibc 2.99, and the target has 2.17" in said


def test_dry_run_keeps_sparks_flags_and_hides_secrets():
    write("job.py")
    flags = [
        "--executor-cores=2",
        "--proxy-user",
        "x y",
        "--verbose",
        "--conf",
        "spark.hadoop.fs.s3a.secret.key=marker",
    ]
    result = envship("submit", "--dry-run", *flags, "job.py", "--json")
    assert "--proxy-user 'x y' --verbose" in result.stdout
    assert "--executor-cores 2" in result.stdout
    assert result.stdout.endswith("job.py --json\n")
    assert "marker" not in result.stdout + result.stderr
    assert "marker" not in envship("conf", "--for", "session", *flags[-2:]).stdout


def test_a_profiles_secret_reaches_spark_but_no_argument_list():
    write("envship.toml", '[cluster.lab]\nmaster = "local[1]"\nconf.spark.hadoop.my.secret = "marker"\n')
    write(
        "job.py",
        """
        import json, os
        from pyspark import SparkContext
        context = SparkContext()
        jvm = open(f"/proc/{os.getppid()}/cmdline").read()
        print("RESULT", json.dumps([context.master, context.getConf().get("spark.hadoop.my.secret"), "marker" in jvm]))
        """,
    )
    assert result_of(envship("submit", "--cluster", "lab", "job.py").stdout) == ["local[1]", "marker", False]


@pytest.mark.parametrize(("version", "python", "pandas"), [("3.3", "3.10", "1."), ("3.5", "3.11", "2.")])
def test_k10_unpinned_packages_suit_the_clusters_spark(version, python, pandas):
    write("job.py", "from pyspark.sql.functions import pandas_udf\n")
    plan = envship_json("submit", "--dry-run", "--spark-version", version, "job.py")
    assert plan["python"].startswith(python + ".")
    assert plan["packages"]["pandas"].startswith(pandas)
    assert plan["packages"]["numpy"].startswith("1.")
    assert "pyarrow" in plan["packages"]


def test_k10_spark_3_5_gets_setuptools_on_a_python_without_distutils_and_a_bad_pin_is_refused():
    wheels = Path("wheels").absolute()
    for name, version in (("pandas", "2.1.0"), ("pyarrow", "12.0"), ("setuptools", "70.0")):
        make_wheel(wheels, name, version)
    write("requirements.txt", f"--no-index\n-f {wheels}\npandas==2.1.0\n")
    write("job.py", "def show(frame):\n    return frame.toPandas()\n")
    assert (
        "setuptools"
        in envship_json("submit", "--dry-run", "--spark-version", "3.5", "--python", "3.12", "job.py")["packages"]
    )
    refusal = json.loads(envship("submit", "--json", "--spark-version", "3.3", "job.py", status=1).stdout)["error"]
    assert "pandas is 2.1.0" in refusal
    assert "Spark 3.3" in refusal
