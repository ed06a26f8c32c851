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


def test_gc_by_hours_spares_what_was_used_since_the_days_lease_was_written(small):
    publish("--env", small)
    age("store", 13 / 24)
    publish("--env", small)
    assert envship_json("store gc", "store", "--older-than", "12h")["removed"] == []


def test_a_publisher_waits_for_a_collector(small):
    mark = write(f"store/collecting/{'0' * 32}")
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
        assert result_of(run(*submit, *shlex.split(settings), env=variables).stdout) == ["beside the module"]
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
        ("--master yarn --conf spark.api.mode=connect", "spark.api.mode=classic"),
        ("--master livy+http://127.0.0.1:1 --store s3:/bucket", "s3://bucket"),
        ("--spark-version 35", "3.5"),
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
    assert step["Args"][:3] == ["--deploy-mode", "cluster", "--files"]
    assert step["Args"][-2].startswith("s3://")
    serverless = json.loads(conf_for("emr-serverless", small))["sparkSubmit"]["sparkSubmitParameters"]
    assert "spark.emr-serverless.driverEnv.PYSPARK_PYTHON=./envship/envship-" in serverless
    assert "|spark.yarn.dist.files=s3a://" in shlex.split(conf_for("dataproc", small))[6]
    dcos = shlex.split(conf_for("dcos", small, "--store-url", "https://files.example.com/envs"))
    assert dcos[:3] == ["dcos", "spark", "run"]
    assert "spark.mesos.uris=https://files.example.com/envs/files/" in dcos[3]
    assert "--archives" not in dcos[3]


def test_the_operator_gets_fields_for_the_settings_that_it_refuses(small):
    settings = {
        "container.image": "ours:1",
        "container.image.pullSecrets": "login",
        "namespace": "team",
        "authenticate.driver.serviceAccountName": "jobs",
    }
    flags = [f"--conf=spark.kubernetes.{key}={value}" for key, value in settings.items()]
    assert "kind: SparkApplication" in conf_for("spark-operator", small, *flags)
    resource = json.loads(conf_for("spark-operator", small, "--json", *flags))
    spec = resource["spec"]
    assert (resource["metadata"]["namespace"], spec["image"]) == ("team", "ours:1")
    assert spec["driver"]["serviceAccount"] == "jobs"
    assert [key for key in settings if f"spark.kubernetes.{key}" in spec["sparkConf"]] == [
        "container.image.pullSecrets"
    ]


def test_glue_gets_a_zip_that_imports(small):
    flags = ["--for", "glue", "--env", small, "--store", "store"]
    planned = envship_json("conf", *flags, "--dry-run")
    assert not Path("store").exists()
    assert "leaving out spark.jars.packages" in envship("conf", *flags, "--packages", "a:b:1").stderr
    zip = planned["DefaultArguments"]["--extra-py-files"]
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


def test_livys_authentication_sliding_log_and_restart(small):
    windows = [["a", "b"], ["b", "c", "c"], ["c", "c", "d"]]
    restarting = [(502, "")] * 4 + [None] * 4

    def livy(request):
        if request.headers.get("Authorization") != "Basic bWU6cHc=" or "X-Requested-By" not in request.headers:
            return 401, "", {"WWW-Authenticate": "Negotiate"}
        if request.command == "POST":
            return 201, {"id": 4}
        if len(windows) == 2 and restarting:
            return restarting.pop()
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


def test_gc_removes_only_what_envship_wrote(small):
    names = ["files/report.csv", "layers/roads.layer", "tmp/notes.txt", "envs/prod.json", "leases/flat.pdf"]
    others = {write(Path("store", name), "mine") for name in names}
    lookalike = write(f"store/files/{'a' * 32}/report.csv")
    age("store", 90)
    assert envship_json("store gc", "store")["removed"] == []
    lookalike.unlink()
    publish("--env", small)
    assert len(envship_json("store ls", "store")["environments"]) == 1
    envship("store", "gc", "store", "--older-than", "0s")
    assert set(map(Path.absolute, identities("store"))) == {*others, Path("store/envship-store.json").absolute()}
    envship("store", "gc", "mistyped")
    assert not Path("mistyped").exists()


def test_a_private_file_stays_private_in_a_store_and_the_rest_is_readable_whatever_the_umask(tmp_path):
    write("login.keytab", "secret").chmod(0o600)
    write("job.py").chmod(0o600)
    own = {"ENVSHIP_CACHE_DIR": tmp_path / "cache"}
    envship("conf", "--for", "livy", "--store", "store", "--files", "login.keytab", "job.py", env=own, umask=0o077)
    closed = sorted(path.suffix for path in identities("store") if not path.stat().st_mode & 0o004)
    assert closed == [".keytab", ".layer"]
    Path("login.keytab").chmod(0o644)
    shared = envship_json("conf", "--for", "livy", "--store", "store", "--files", "login.keytab", "job.py")
    assert os.stat(shared["conf"]["spark.files"].removeprefix("file://")).st_mode & 0o004


def test_a_jobs_layer_is_as_private_as_its_files():
    def private_layers():
        layer = json.loads(Path("store/envs", publish("job.py")["id"] + ".json").read_text())["job"][0]["sha256"]
        return [path.stem == layer for path in identities("store") if not path.stat().st_mode & 0o004]

    write("job.py", "import app\n").chmod(0o644)
    write("app/__init__.py").chmod(0o644)
    write("app/keys.json", "secret").chmod(0o600)
    assert private_layers() == [True]
    Path("app/keys.json").chmod(0o644)
    assert private_layers() == [False]


def test_a_project_can_use_the_users_cluster_and_a_tilde(tmp_path):
    write("home/.config/envship/envship.toml", '[cluster.prod]\nstore = "~/envs"\nconf."spark.day" = 2027-01-01\n')
    write("envship.toml", 'python = "3.12"\n')
    home = {"HOME": tmp_path / "home", "XDG_CONFIG_HOME": None}
    assert envship_json("publish", "--cluster", "prod", env=home)["uri"].startswith(f"file://{tmp_path}/home/envs/")
    assert "spark.day=2027-01-01" in envship("conf", "--cluster", "prod", env=home).stdout


def test_sparks_own_variables_choose_the_cluster():
    def plan(*flags, **variables):
        found = envship_json("submit", "--dry-run", "--no-check", *flags, write("job.py"), env=variables)
        return found["master"], found["deploy_mode"]

    assert plan("--master", "yarn", DEPLOY_MODE="cluster", SPARK_REMOTE="sc://127.0.0.1:1") == ("yarn", "cluster")
    assert plan(SPARK_REMOTE="sc://127.0.0.1:1") == ("sc://127.0.0.1:1", "client")


@pytest.fixture
def stand_in_spark(tmp_path):
    """Takes the shell lines of a spark-submit, and returns the variables that select it."""

    def make(script):
        write("spark/jars/spark-core_2.12-3.5.5.jar")
        write("spark/bin/spark-submit", f"#!/bin/sh\n{script}\n").chmod(0o755)
        return {"SPARK_HOME": tmp_path / "spark", "PATH": f"{tmp_path}/spark/bin:{os.environ['PATH']}"}

    return make


def test_yarn_is_reached_by_its_command_where_its_web_address_is_closed(stand_in_spark):
    env = stand_in_spark(
        'echo application_1_0001 >&2; echo "INFO Client: Submitted application application_17_0042" >&2; exec sleep "$NAP"'
    )
    logs = "LogContents:\\nlast words\\nEnd of LogType:stdout"
    write("spark/bin/yarn", f'#!/bin/sh\necho "$@" >> asked\nprintf "{logs}"\n').chmod(0o755)
    closed = f"--conf=spark.hadoop.yarn.resourcemanager.webapp.address=127.0.0.1:{kit.free_port()}"
    submit = ["submit", "--master", "yarn", "--deploy-mode", "cluster", "--store", "store", closed, write("job.py")]
    assert envship(*submit, env={**env, "NAP": 0}).stdout == "last words\n"
    with kit.background(kit.ENVSHIP, *submit, env={**env, "NAP": 600}, log="log") as process:
        kit.wait_for(lambda: "Submitted" in Path("log").read_text(), "the submission")
        process.terminate()
        assert process.wait(30) == 130
    assert Path("asked").read_text().splitlines()[-1] == "application -kill application_17_0042"


def test_a_drivers_pod_with_a_sidecar_a_slow_pull_and_a_restarting_api_server(stand_in_spark):
    def pod(state):
        containers = [{"name": "proxy"}, {"name": "renamed", "args": ["driver"]}]
        statuses = [{"name": "proxy", "state": {"running": {}}}, {"name": "renamed", "state": state}]
        return 200, {"spec": {"containers": containers}, "status": {"containerStatuses": statuses}}

    answers = [pod({"waiting": {"reason": "ImagePullBackOff"}}), *[None] * 6, pod({"terminated": {"exitCode": 3}})]

    def api(request):
        if request.command != "GET" or request.headers["Authorization"] != "Bearer issued":
            return 401, ""
        return (200, "2027-01-01T00:00:00Z said\n") if "container=renamed" in request.path else answers.pop(0)

    contexts = {"current-context": "lab", "contexts": [{"name": "lab", "context": {"user": "me"}}]}
    users = {"users": [{"name": "me", "user": {"auth-provider": {"config": {"id-token": "issued"}}}}]}
    files = f"{write('contexts', json.dumps(contexts))}:{write('users', json.dumps(users))}"
    with kit.http_server(api) as url:
        flags = ["--master", f"k8s://{url}", "--deploy-mode", "cluster", "--store", "store", write("job.py")]
        assert envship("submit", *flags, env={**stand_in_spark(""), "KUBECONFIG": files}, status=3).stdout == "said\n"
