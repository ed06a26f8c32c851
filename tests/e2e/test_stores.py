"""Publishing, the settings for other platforms, and the protocols of systems that cannot run here."""

import json
import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest

import kit
from kit import envship, envship_json, make_wheel, result_of, run, write

JOB = 'import json, sys, tools\nfrom pyspark import SparkContext\nprint("RESULT", json.dumps(SparkContext().parallelize([0]).map(lambda _: tools.DATA).collect()))\n'


def publish(*arguments):
    return envship_json("publish", "--store", "store", *arguments)


def identities(folder):
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in Path(folder).rglob("*") if path.is_file()}


def age(folder, days):
    for path in Path(folder).rglob("*"):
        os.utime(path, (time.time() - days * 86400,) * 2)


def test_k28_k29_only_what_is_missing_is_uploaded_and_nothing_is_rewritten(small, tmp_path):
    first = publish("--env", small)
    before = identities("store")
    assert publish("--env", small)["uploaded"] == 0
    assert publish("--env", small, "--with", make_wheel("wheels", "added"))["uploaded"] == 1
    assert before.items() <= identities("store").items()
    envship(
        "pack",
        "--env",
        first["uri"],
        "--format",
        "exe",
        "-o",
        "python",
        env={"ENVSHIP_CACHE_DIR": tmp_path / "another"},
    )
    run("./python", "-c", "import tools")


def test_a_published_environment_is_amended_without_its_files(small):
    uri = publish("--env", small)["uri"]
    amended = publish(
        "--env", uri, "--with", make_wheel("wheels", "second", "2.0"), "--with", make_wheel("wheels", "added")
    )
    assert amended["packages"] == {"tools": "1.0", "second": "2.0", "added": "1.0"}
    launcher = envship_json("conf", "--for", "session", "--env", amended["uri"])["launcher"]
    code = "import added, second, tools, importlib.util as u; print(second.VERSION, u.find_spec('space.second'))"
    assert run(launcher, "-c", code).stdout == "2.0 None\n"


def test_gc_spares_what_is_recent_kept_or_being_published(small):
    old, kept, pending = (
        publish("--env", small, "--with", make_wheel("wheels", name))["uri"] for name in ("old", "kept", "pending")
    )
    age("store", 90)
    manifest = Path(pending.removeprefix("file://"))
    text = manifest.read_text()
    manifest.unlink()
    os.utime(next(Path("store/leases").glob(manifest.stem + "*")))
    recent = publish("--env", small)["uri"]
    before = identities("store")
    assert Path(old).name in envship("store", "gc", "store", "--keep", kept, "--dry-run").stdout
    assert identities("store") == before

    removed = envship_json("store gc", "--store", "store", "--keep", kept)["removed"]
    assert sorted(name.split("/")[0] for name in removed) == ["envs", "layers", "leases"]
    write(manifest, text)
    assert {one["uri"] for one in envship_json("store ls", "store")["environments"]} == {kept, pending, recent}
    for uri in (kept, pending, recent):
        layers = json.loads(Path(uri.removeprefix("file://")).read_text())["layers"]
        assert all(Path(f"store/layers/{layer['sha256']}.layer").exists() for layer in layers)


def test_a_publisher_waits_for_a_collector(small):
    mark = write("store/collecting/mark")
    with subprocess.Popen(
        [kit.ENVSHIP, "publish", "--store", "store", "--env", small],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as publisher:
        next(line for line in publisher.stderr if "Waiting" in line)
        assert not Path("store/layers").exists()
        mark.unlink()
        assert publisher.wait() == 0


def test_a_store_is_not_trusted(small, tmp_path):
    uri = publish("--env", small)["uri"]
    layer = max(Path("store/layers").iterdir(), key=os.path.getsize)
    kit.flip_bit(layer, 100)
    assert layer.name in envship("pack", "--env", uri, env={"ENVSHIP_CACHE_DIR": tmp_path / "another"}, status=1).stderr
    other = publish("--env", small, "--with", make_wheel("wheels", "added"))["uri"]
    shutil.copy(other.removeprefix("file://"), uri.removeprefix("file://"))
    assert "not the manifest that its name stands for" in envship("inspect", uri, status=1).stderr


def test_with_a_shared_folder_spark_ships_no_layer_of_the_environment(small, tmp_path):
    variables = kit.spark("4.1.2")
    with kit.standalone_cluster(tmp_path, variables) as master:
        settings = envship(
            "conf", "--master", master, "--store", "store", "--env", small, write("job.py", JOB), env=variables
        ).stdout
        submit = [
            variables["SPARK_HOME"] / "bin/spark-submit",
            "--conf",
            f"spark.executorEnv.ENVSHIP_NODE_CACHE={tmp_path}/far",
        ]
        settings = [word.replace(os.environ["ENVSHIP_NODE_CACHE"], f"{tmp_path}/far") for word in shlex.split(settings)]
        assert result_of(run(*submit, *settings, env=variables).stdout) == ["beside the module"]
    assert len(list(tmp_path.glob("work-0/*/0/*.layer"))) == 1
    assert list(tmp_path.glob("far/*/*/bin/python"))


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("--master spark://127.0.0.1:1 --deploy-mode cluster", "--deploy-mode client"),
        ("--master livy+http://127.0.0.1:1", "--store"),
        ("--master k8s://127.0.0.1:1 --deploy-mode cluster --spark-version 2.4 --store s3://b", "--image-base"),
        ("--master mesos://127.0.0.1:1 --spark-version 4.0", "Spark 3.5"),
        ("--master yarm", "spark://HOST:PORT"),
        ("--packages io.delta:delta-spark_2.12:3.2.0", "delta-spark_2.13"),
        ("--target emr7", "emr-7"),
    ],
)
def test_k26_k27_what_cannot_work_is_refused_at_once_with_what_can(flags, advice):
    said = envship("submit", *flags.split(), write("job.py"), status=1).stderr
    assert said.startswith("error: ")
    assert advice in said


def test_profiles():
    write("job.py")
    write(
        "pyproject.toml",
        '[tool.envship]\ndefault-cluster = "lab"\n[tool.envship.cluster.lab]\nmaster = "yarn"\npackages = ["a:b:1", "c:d:2"]\nconf = { "spark.x" = 1 }\n',
    )
    line = envship("submit", "--dry-run", "--conf", "spark.x=2", "job.py").stdout
    assert all(
        part in line
        for part in (
            "--master yarn",
            "--packages a:b:1,c:d:2",
            "spark.x=2",
            "spark.yarn.dist.files=",
            "/.envship/layers/",
        )
    )
    assert "did you mean `lab`?" in envship("submit", "--cluster", "lap", "job.py", status=1).stderr
    write("envship.toml", '[cluster.prod]\nstroe = "x"\n')
    assert "did you mean `store`?" in envship("submit", "job.py", status=1).stderr


def conf_for(platform, small, *more):
    return envship(
        "conf",
        "--for",
        platform,
        "--env",
        small,
        "--store",
        "s3://bucket/envs",
        "--dry-run",
        "--packages",
        "a:b:1",
        *more,
        write("job.py"),
        "--",
        "arg",
    ).stdout


def test_each_platforms_settings_are_in_its_own_form(small):
    livy = json.loads(conf_for("livy", small))
    assert set(livy) == {"file", "args", "conf"}
    assert livy["file"].startswith("s3a://bucket/envs/files/")
    assert livy["conf"]["spark.jars.packages"] == "a:b:1"
    python = livy["conf"]["spark.pyspark.python"]
    assert python.removeprefix(".") in livy["conf"]["spark.yarn.dist.files"]
    assert "spark.master" not in livy["conf"]

    magic, body = conf_for("sparkmagic", small).split("\n", 1)
    assert (magic, json.loads(body)) == ("%%configure -f", {"conf": livy["conf"]})
    assert f"\nlivy.spark.pyspark.python {python}\n" in conf_for("zeppelin", small)
    assert eval(conf_for("airflow", small), {"SparkSubmitOperator": dict})["conf"] == livy["conf"]
    [step] = json.loads(conf_for("emr", small))
    assert step["Args"][:2] == ["--deploy-mode", "cluster"]
    assert step["Args"][-2].startswith("s3://")
    serverless = json.loads(conf_for("emr-serverless", small))["sparkSubmit"]["sparkSubmitParameters"]
    assert "spark.emr-serverless.driverEnv.PYSPARK_PYTHON=./envship/envship-" in serverless
    assert "|spark.yarn.dist.files=s3a://" in shlex.split(conf_for("dataproc", small))[6]
    dcos = shlex.split(conf_for("dcos", small, "--store-url", "https://files.example.com/envs"))
    assert dcos[:3] == ["dcos", "spark", "run"]
    assert "spark.mesos.uris=https://files.example.com/envs/files/" in dcos[3]
    assert "--archives" not in dcos[3]
    assert "kind: SparkApplication" in conf_for("spark-operator", small)


def test_glue_gets_a_zip_that_imports(small):
    zip = envship_json("conf", "--for", "glue", "--env", small, "--store", "store")["DefaultArguments"][
        "--extra-py-files"
    ]
    run("python", "-c", "import tools", env={"PYTHONPATH": zip.removeprefix("file://")})


def test_the_mesos_dispatchers_protocol_and_a_sandbox_made_from_it(small, tmp_path):
    requests, states = [], [("QUEUED", ""), ("FINISHED", "state: TASK_FINISHED"), ("FINISHED", "state: TASK_FAILED")]

    def dispatcher(request):
        if request.command == "POST":
            requests.append((request.path, json.loads(request.body)))
            return 200, {"success": True, "submissionId": "driver-1"}
        state, message = states.pop(0)
        return 200, {"success": True, "driverState": state, "message": message}

    with kit.http_server(dispatcher) as url:
        flags = [
            "--master",
            url.replace("http", "mesos"),
            "--deploy-mode",
            "cluster",
            "--env",
            small,
            "--store",
            "store",
            "--store-url",
            "http://files.example.com",
        ]
        envship("submit", *flags, write("job.py", JOB), "arg")
        envship("submit", *flags, "job.py", status=1)
    path, body = requests[0]
    assert (path, body["action"], body["mainClass"], body["appArgs"]) == (
        "/v1/submissions/create",
        "CreateSubmissionRequest",
        "",
        ["arg"],
    )

    # What Mesos's fetcher would do, and then real Spark with the settings that were sent.
    settings = body["sparkProperties"]
    Path("sandbox").mkdir()
    for uri in [body["appResource"], *settings["spark.mesos.uris"].split(",")]:
        fetched = shutil.copyfile(uri.replace("http://files.example.com", "store"), Path("sandbox", Path(uri).name))
        if uri.endswith(".tar.gz"):
            run("tar", "-xf", fetched, "-C", "sandbox")
    variables = {**kit.spark("3.5.5"), "ENVSHIP_NODE_CACHE": tmp_path / "far"}
    pythons = [f"--conf={key}={value}" for key, value in settings.items() if key.startswith("spark.pyspark")]
    assert result_of(
        run(variables["SPARK_HOME"] / "bin/spark-submit", *pythons, "job.py", cwd="sandbox", env=variables).stdout
    ) == ["beside the module"]


def test_livys_authentication_and_sliding_log(small):
    windows = [["a", "b"], ["b", "c", "c"], ["c", "c", "d"]]

    def livy(request):
        if request.headers.get("Authorization") != "Basic bWU6cHc=" or "X-Requested-By" not in request.headers:
            return 401, "", {"WWW-Authenticate": "Negotiate"}
        if request.command == "POST":
            return 201, {"id": 4}
        if request.path == "/batches/4/state":
            return 200, {"state": "running" if len(windows) > 1 else "dead"}
        return 200, {"log": ["stdout: ", *windows.pop(0), "\nstderr: ", "same"]}

    with kit.http_server(livy) as url:
        flags = ["--env", small, "--store", "store", write("job.py")]
        assert "refused the credentials" in envship("submit", "--master", f"livy+{url}", *flags, status=1).stderr
        result = envship(
            "submit",
            "--master",
            f"livy+{url}",
            *flags,
            env={"ENVSHIP_LIVY_USER": "me", "ENVSHIP_LIVY_PASSWORD": "pw"},
            status=1,
        )
    assert result.stdout.split() == ["a", "b", "c", "c", "d"]
    assert result.stderr.count("same") == 1
