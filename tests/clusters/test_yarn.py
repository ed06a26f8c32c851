"""Real HDFS, YARN and Livy."""

import json
import os
import re
import shlex
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import services
from services import conf_flags, yarn_settings

import jobs
import kit
import releases
from jobs import PANDAS_JOB, check_pandas_job
from kit import envship, envship_json, make_wheel, result_of, run, write

SMALL_JOB = """
import json, sys
from pyspark import SparkContext
def look(_):
    import alpha
    return [alpha.VERSION, open("own/note.txt").read() if NOTE else ""]
NOTE = len(sys.argv) > 1
print("RESULT", json.dumps(SparkContext().parallelize([0, 1], 2).map(look).first()))
"""


def on_yarn(hadoop, series, mode):
    variables = {**services.spark(series), **hadoop.variables}
    return ["--master", "yarn", "--deploy-mode", mode, *conf_flags(yarn_settings(variables))], variables


@pytest.mark.parametrize(("series", "mode"), [("4", "client"), ("4", "cluster"), ("3.5", "client"), ("2.4", "cluster")])
def test_k26_k30_a_pandas_udf_job(hadoop, series, mode, work):
    flags, variables = on_yarn(hadoop, series, mode)
    write("requirements.txt", "numpy\n")
    result = envship(
        "submit", *flags, write("job.py", PANDAS_JOB), env={**variables, "PYSPARK_DRIVER_PYTHON": "/no/python"}
    )
    check_pandas_job(result.stdout, shipped=str(work / "node"))
    assert "drwx------" in hadoop.shell("-ls", "-d", ".envship")


def test_k29_only_a_changed_layer_is_uploaded_and_localised(hadoop):
    flags, variables = on_yarn(hadoop, "3.5", "cluster")
    run("tar", "-czf", "own.tar.gz", write("note.txt", "the user's own").name)
    flags += [
        "--with",
        make_wheel("wheels", "alpha"),
        "--store",
        "hdfs:///share/python-envs",
        "--archives",
        "own.tar.gz#own",
    ]
    # Three containers of this size cannot share a node, so both nodes get the layers.
    flags += ["--conf", "spark.executor.memory=1500m", "--json"]

    def submit(*more):
        before = {path for path in hadoop.localised("*.layer") if "usercache" not in str(path)}
        result = envship("submit", *flags, *more, "job.py", "note", env=variables)
        assert result_of(result.stderr) == ["1.0", "the user's own"]
        public = {path for path in hadoop.localised("*.layer") if "usercache" not in str(path)} - before
        return json.loads(result.stdout)["uploaded"], public

    write("job.py", SMALL_JOB)
    uploaded, public = submit()
    assert len(public) == 2 * uploaded > 10
    write("job.py", SMALL_JOB + "# An edit\n")
    assert submit() == (0, set())
    uploaded, public = submit("--with", make_wheel("wheels", "added"))
    assert (uploaded, len(public), len({path.name for path in public})) == (1, 2, 1)


def test_a_cluster_mode_failure_and_ctrl_c(hadoop, tmp_path):
    flags, variables = on_yarn(hadoop, "3.5", "cluster")
    write("job.py", "from pyspark import SparkContext\nSparkContext()\nprint('last words')\nraise ValueError('no')\n")
    result = envship("submit", *flags, "job.py", env=variables, status=1)
    assert result.stdout.startswith("last words\nTraceback")
    assert result.stderr.splitlines()[-4:] == [
        "Traceback (most recent call last):",
        f'  File "{tmp_path}/job.py", line 4, in <module>',
        "    raise ValueError('no')",
        "ValueError: no",
    ]
    assert len(result.stderr.splitlines()) < 25, result.stderr

    write(
        "job.py",
        "import time\nfrom pyspark import SparkContext\nSparkContext()\nprint('running', flush=True)\ntime.sleep(600)\n",
    )
    with kit.background(kit.ENVSHIP, "submit", *flags, "job.py", env=variables, log="log") as process:
        kit.wait_for(lambda: "\nrunning\n" in Path("log").read_text(), "the driver's output")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    kit.wait_for(lambda: hadoop.last_application()["finalStatus"] == "KILLED", "the kill", 20)


def test_k28_two_users_and_a_killed_upload_leave_a_store_that_works(hadoop, tmp_path):
    hadoop.shell("-mkdir", "/team")
    hadoop.shell("-chmod", "1777", "/team")
    publish = [
        kit.ENVSHIP,
        "publish",
        "--store",
        f"webhdfs://{hadoop.web}/team",
        "--with",
        make_wheel("wheels", "alpha"),
    ]
    with subprocess.Popen(publish, stderr=subprocess.PIPE, text=True) as first:
        next(line for line in first.stderr if line.startswith("Uploading"))
        time.sleep(0.1)
        first.kill()
    with ThreadPoolExecutor() as pool:
        [uri] = set(pool.map(lambda user: run(*publish, env={"HADOOP_USER_NAME": user}).stdout.strip(), ["ann", "bob"]))
    envship("pack", "--env", uri, "--format", "exe", "-o", "python", env={"ENVSHIP_CACHE_DIR": tmp_path / "cache"})
    run("./python", "-c", "import alpha")
    refusal = envship(
        "publish", "--store", f"webhdfs://{hadoop.web}/closed", env={"HADOOP_USER_NAME": "ann"}, status=1
    ).stderr
    assert "Permission denied" in refusal


def test_a_standby_name_node_is_passed_over(hadoop):
    standby = {
        "RemoteException": {"exception": "StandbyException", "message": "Operation category READ is not supported"}
    }
    with kit.http_server(lambda _: (403, standby)) as url:
        nodes = {
            "dfs.ha.namenodes.pair": "a,b",
            "dfs.namenode.http-address.pair.a": url[7:],
            "dfs.namenode.http-address.pair.b": hadoop.web,
        }
        services.site_file(write("conf/hdfs-site.xml"), nodes)
        assert envship("publish", "--store", "hdfs://pair/paired", env={"HADOOP_CONF_DIR": "conf"}).stdout.startswith(
            "hdfs://pair/paired/envs/"
        )
        flags = ["--for", "livy", "--store", f"webhdfs://{url[7:]},{hadoop.web}/paired", write("job.py")]
        assert envship_json("conf", *flags)["file"].startswith(f"webhdfs://{hadoop.web}/paired/")
    assert ".layer" in hadoop.shell("-ls", "/paired/layers")


def test_a_data_node_that_is_down_is_excluded(hadoop):
    down = f"http://localhost:{kit.free_port()}/"

    def name_node(request):
        if "op=CREATE" in request.path and "excludedatanodes=localhost" not in request.path:
            return 307, "", {"Location": down}
        request.path = request.path.replace("&excludedatanodes=localhost", "")
        return kit.forward(hadoop.web, request)

    with kit.http_server(name_node) as url:
        envship("publish", "--store", f"webhdfs://{url[7:]}/excluded")
    assert ".layer" in hadoop.shell("-ls", "/excluded/layers")


def test_a_name_node_that_drops_connections_stalls_and_answers_503(hadoop, tmp_path):
    with kit.http_server(lambda _: (503, "")) as url:
        assert "503" in envship("publish", "--store", f"webhdfs://{url[7:]}/flaky", status=1).stderr
    with kit.http_server(kit.flaky(hadoop.web)) as url:
        uri = envship(
            "publish", "--store", f"webhdfs://{url[7:]}/flaky", env={"ENVSHIP_HTTP_TIMEOUT": 2}
        ).stdout.strip()
        envship("pack", "--env", uri, "--format", "exe", "-o", "python", env={"ENVSHIP_CACHE_DIR": tmp_path / "cache"})
    run("./python", "-c", "import ssl")


def test_a_sticky_store_through_hadoop_2s_client(hadoop):
    hadoop.shell("-mkdir", "/sticky")
    hadoop.shell("-chmod", "1777", "/sticky")
    flags = ["--store", "hdfs:///sticky", "--conf", "spark.hadoop.dfs.webhdfs.enabled=false"]
    envship("publish", *flags, env={**services.spark("2.4"), **hadoop.variables})
    assert hadoop.shell("-ls", "-d", "/sticky/layers").startswith("drwxrwxrwt")


def test_other_schemes_go_through_sparks_hadoop_client(hadoop, tmp_path):
    variables = {**services.spark("3.5"), **hadoop.variables}
    target = ["--conf", f"spark.hadoop.fs.viewfs.mounttable.view.link./data={hadoop.uri}/"]
    result = envship("publish", "--store", "viewfs://view/data/viewed", *target, env=variables)
    assert "Starting Hadoop's client" in result.stderr
    assert envship_json("publish", "--store", "hdfs:///viewed", env=variables)["uploaded"] == 0
    assert "layers/" in " ".join(
        envship_json("store gc", "viewfs://view/data/viewed", "--older-than", "0s", *target, env=variables)["removed"]
    )
    assert hadoop.shell("-ls", "/viewed/layers") == ""
    assert (
        "is unreachable"
        in envship("publish", "--store", f"hdfs://{services.address()}/x", env=variables, status=1, timeout=60).stderr
    )


def test_k27_livy_runs_a_job_that_is_only_on_this_machine(hadoop, tmp_path):
    variables = {**services.spark("2.4"), **hadoop.variables}
    run("tar", "-czf", "own.tar.gz", write("note.txt", "the user's own").name)
    write(
        "job.py",
        SMALL_JOB + 'assert SparkContext.getOrCreate().parallelize([0]).map(look).first()[1] == "the user\'s own"\n',
    )
    with services.livy(tmp_path / "livy", variables, yarn_settings(variables)) as url:
        flags = [
            "--master",
            f"livy+{url}",
            "--spark-version",
            "2.4",
            "--store",
            "hdfs:///livy",
            "--with",
            make_wheel("wheels", "alpha"),
        ]
        said = envship("submit", *flags, "--archives", "own.tar.gz#own", "job.py", "note", env=hadoop.variables)
        assert "application_" in said.stdout + said.stderr
        assert hadoop.last_application()["finalStatus"] == "SUCCEEDED"
        envship("submit", *flags, write("failing.py", "raise SystemExit(1)\n"), env=hadoop.variables, status=1)
        assert "refused the submission" in envship("submit", *flags, "--store", "folder", "job.py", status=1).stderr


def test_the_settings_for_emr_work_on_plain_yarn(hadoop):
    _, variables = on_yarn(hadoop, "3.5", "cluster")
    flags = ["--store", "hdfs:///emr", "--with", make_wheel("wheels", "alpha"), *conf_flags(yarn_settings(variables))]
    [step] = envship_json("conf", "--for", "emr", *flags, write("job.py", SMALL_JOB), env=hadoop.variables)
    run(variables["SPARK_HOME"] / "bin/spark-submit", "--master", "yarn", *step["Args"], env=variables, cwd="/")
    assert hadoop.last_application()["finalStatus"] == "SUCCEEDED", shlex.join(step["Args"])


def test_the_run_time_virtualenv_in_cluster_mode(hadoop):
    flags, variables = on_yarn(hadoop, "3.5", "cluster")
    hadoop.shell("-put", write("requirements.txt", f"{make_wheel('wheels', 'alpha')}\n"), "/requirements.txt")
    settings = {
        "enabled": "true",
        "type": "native",
        "bin.path": "/usr/bin/virtualenv",
        "requirements": "hdfs:///requirements.txt",
        "packages": make_wheel("wheels", "beta"),
    }
    flags += conf_flags({f"spark.pyspark.virtualenv.{name}": value for name, value in settings.items()})
    flags += conf_flags({"spark.yarn.appMasterEnv.ENVSHIP_CACHE_DIR": write("far/cache/x").parent})
    write(
        "job.py",
        f"""
        import importlib.util, json
        from pyspark import SparkContext
        sc = SparkContext()
        has = lambda: sc.parallelize([0]).map(lambda _: [bool(importlib.util.find_spec(name)) for name in ("alpha", "beta", "gamma", "delta")]).first()
        seen = [has()]
        sc.install_packages(["{make_wheel("wheels", "gamma")}"])
        sc.install_pypi_package("{make_wheel("wheels", "delta")}")
        import gamma
        seen.append(has())
        sc.uninstall_package("gamma")
        sc.list_packages()
        print("RESULT", json.dumps([*seen, has()]))
        """,
    )
    output = envship("submit", *flags, "job.py", env=variables).stdout
    assert result_of(output) == [[True, True, False, False], [True] * 4, [True, True, False, True]]
    assert "\ndelta " in output


@pytest.mark.parametrize(("series", "mode"), [("4", "cluster"), ("2.4", "client")])
def test_a_secret_reaches_the_job_and_no_log(hadoop, series, mode):
    flags, variables = on_yarn(hadoop, series, mode)
    env = {**variables, "DB_LOGIN": jobs.AWKWARD_SECRET}
    result = envship("submit", *flags, "--secret", "DB_LOGIN", write("job.py", jobs.SECRET_JOB), env=env)
    logs = [*hadoop.folder.rglob("launch_container.sh"), *hadoop.folder.rglob("std*"), *hadoop.folder.rglob("*.log")]
    assert any(log.name == "launch_container.sh" for log in logs)
    jobs.check_secret_job(result.stdout + result.stderr, *logs)


@pytest.mark.essential
def test_releases_are_promoted_and_rolled_back_on_hdfs_and_run_with_no_checkout(hadoop):
    flags, variables = on_yarn(hadoop, "3.5", "cluster")
    staging, production = ["--store", "hdfs:///staging"], ["--store", "hdfs:///production"]
    for version in (1, 2):
        releases.publish(version, *staging, "--tag", "daily:staging", env=variables)
        envship("release", "tag", *staging, "--to-store", production[1], "daily:staging", "daily:prod", env=variables)
    kit.remove("shop", "wheels")
    folder, own_cache = releases.elsewhere()

    def submit():
        line = ["submit", *flags, *production, "--release", "daily:prod", "monday"]
        return result_of(envship(*line, cwd=folder, env={**variables, **own_cache}).stdout)

    assert submit() == releases.seen_by(2, "monday")
    envship("release", "rollback", *production, "daily:prod", env=variables)
    assert submit() == releases.seen_by(1, "monday")
    assert not list(own_cache["ENVSHIP_CACHE_DIR"].rglob("*.layer"))


def test_a_race_for_a_tag_on_hdfs(hadoop):
    releases.check_race_for_a_tag("hdfs:///raced", hadoop.variables)


def test_a_detached_run_is_followed_and_waited_for_after_its_keeper_is_lost(hadoop, tmp_path):
    flags, variables = on_yarn(hadoop, "3.5", "cluster")
    write("job.py", releases.SLOW_JOB)
    run_id = envship("submit", "--detach", *flags, "job.py", tmp_path / "stop", env=variables).stdout.strip()
    assert envship_json("run describe", "--id", run_id)["onCluster"] == hadoop.last_application()["id"]
    with kit.background(kit.ENVSHIP, "run", "logs", "-f", "--id", run_id, log="followed") as follower:
        releases.wait_for_line(run_id)
        releases.lose_keeper(run_id)
        time.sleep(1)
        write("stop")
        envship("run", "wait", "--id", run_id, status=7)
        assert follower.wait(60) == 0
    releases.check_every_line_once(Path("followed").read_text())
    assert Path("followed").read_text().endswith("last line\n")


@pytest.mark.essential
def test_a_run_survives_a_hang_up_and_is_killed_from_another_process(hadoop):
    flags, variables = on_yarn(hadoop, "3.5", "cluster")
    write("job.py", releases.SLOW_JOB)
    with kit.background(kit.ENVSHIP, "submit", *flags, "job.py", "never", env=variables, log="log") as process:
        kit.wait_for(lambda: "line 1\n" in Path("log").read_text(), "the driver's output")
        os.killpg(process.pid, signal.SIGHUP)
        assert process.wait(30) == 129
    run_id = re.search(r"`envship run kill --id (\S+)`", Path("log").read_text())[1]
    seen = envship("run", "logs", "--id", run_id).stdout
    kit.wait_for(lambda: len(envship("run", "logs", "--id", run_id).stdout) > len(seen), "more output")
    assert hadoop.last_application()["state"] == "RUNNING"
    assert envship_json("run kill", "--id", run_id)["status"] == "killed"
    kit.wait_for(lambda: hadoop.last_application()["finalStatus"] == "KILLED", "the kill", 20)
