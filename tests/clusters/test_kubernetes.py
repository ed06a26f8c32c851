"""A real one-node Kubernetes, and a Spark image that has no Python."""

import json
import os
import re
import signal
from pathlib import Path

import kubernetes
import pytest
from services import SPARKS, conf_flags

import kit
import projects
import releases
from jobs import PANDAS_JOB, check_pandas_job
from kit import ENVSHIP, make_wheel, result_of, run, write
from team import TOKEN

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="a kubelet needs root")


@pytest.fixture(scope="module")
def cluster(work):
    with kubernetes.cluster(work / "kubernetes") as started:
        started.variables |= {"ENVSHIP_NODE_CACHE": None, "SPARK_LOCAL_IP": started.node}
        yield started


def submit_line(cluster, *arguments, mode="cluster"):
    return [
        *cluster.inside,
        ENVSHIP,
        "submit",
        "--master",
        cluster.master,
        "--deploy-mode",
        mode,
        "--spark-version",
        SPARKS["3.5"][0],
        *conf_flags(cluster.settings),
        *arguments,
    ]


def submit(cluster, *arguments, mode="cluster", **options):
    # Packages come from outside the cluster's network, so the environment is built first.
    kit.envship("submit", "--dry-run", arguments[-1], env=cluster.variables)
    return run(*submit_line(cluster, *arguments, mode=mode), env=cluster.variables, **options)


@pytest.mark.essential
def test_k26_layers_from_a_store_with_a_cache_that_pods_share(cluster, tmp_path):
    shared = tmp_path / "shared"
    shared.mkdir()
    shared.chmod(0o1777)
    output = submit(cluster, *cluster.store, "--node-cache-volume", shared, write("job.py", PANDAS_JOB)).stdout
    check_pandas_job(output, shipped="/var/cache/envship/envship-185/")
    assert len(list(shared.glob("envship-185/*/bin/python"))) == 1


def test_an_image_is_built_pushed_and_run_by_digest(cluster):
    result = submit(
        cluster,
        "--image-base",
        cluster.image,
        "--image-repository",
        f"{cluster.registry}/jobs",
        write("job.py", PANDAS_JOB),
    )
    check_pandas_job(result.stdout, shipped="/opt/envship/env")
    assert f"{cluster.registry}/jobs@sha256:" in cluster.kubectl(
        "get", "pods", "-o", "jsonpath={.items[*].spec.containers[*].image}"
    )


def test_a_project_in_an_image(cluster):
    folder = projects.repository("shop", projects.ETL, projects.ETL_UNCOMMITTED)
    flags = ["--with", make_wheel("wheels", "alpha"), *projects.ETL_FLAGS, "jobs/daily/etl.py"]
    kit.envship("submit", "--dry-run", *flags, env=cluster.variables, cwd=folder)
    image = ["--image-base", cluster.image, "--image-repository", f"{cluster.registry}/jobs"]
    result = result_of(run(*submit_line(cluster, *image, *flags), env=cluster.variables, cwd=folder).stdout)
    assert result["driver"] == result["task"] == projects.ETL_ON_A_NODE | {"launched": ""}


def test_client_mode(cluster):
    write(
        "job.py",
        "import json, sys\nfrom pyspark import SparkContext\nprint('RESULT', json.dumps(SparkContext().parallelize([0], 1).map(lambda _: sys.prefix).first()))\n",
    )
    output = submit(
        cluster, "--conf", f"spark.driver.host={cluster.node}", *cluster.store, "job.py", mode="client"
    ).stdout
    assert result_of(output).startswith("/var/tmp/envship-185/")


def test_a_failing_job_gives_its_status_and_traceback(cluster):
    output = submit(cluster, *cluster.store, write("job.py", "raise ValueError('the cause')\n"), status=1).stdout
    assert "Traceback (most recent call last)" in output
    assert "ValueError: the cause" in output


def test_ctrl_c_removes_the_drivers_pod(cluster):
    write("job.py", "import time\nprint('running', flush=True)\ntime.sleep(600)\n")
    line = submit_line(cluster, *cluster.store, "--conf", "spark.kubernetes.driver.pod.name=stopped", "job.py")
    with kit.background(*line, env=cluster.variables, log="log") as process:
        kit.wait_for(lambda: "\nrunning\n" in Path("log").read_text(), "the driver's output")
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert not any(
        row.startswith("stopped") and "Terminating" not in row for row in cluster.kubectl("get", "pods").splitlines()
    )


def test_releases_are_promoted_and_rolled_back_on_minio_and_run_with_no_checkout(cluster):
    def inside(*words):
        return run(*cluster.inside, ENVSHIP, *words, env=cluster.variables)

    # Packages come from outside the cluster's network, so the releases are built there and then promoted.
    staging = ["--store", Path("staging").absolute()]
    for version in (1, 2):
        releases.publish(version, *staging, "--tag", "daily:staging", env=cluster.variables)
        inside("release", "tag", *staging, "--to-store", cluster.store[1], "daily:staging", "daily:prod")
    kit.remove("shop", "wheels", "staging")
    folder, own_cache = releases.elsewhere()

    def submit_release():
        line = submit_line(cluster, *cluster.store, "--release", "daily:prod", "monday")
        return result_of(run(*line, cwd=folder, env={**cluster.variables, **own_cache}).stdout)

    assert submit_release() == releases.seen_by(2, "monday")
    inside("release", "rollback", "--store", cluster.store[1], "daily:prod")
    assert submit_release() == releases.seen_by(1, "monday")
    assert not list(own_cache["ENVSHIP_CACHE_DIR"].rglob("*.layer"))


COUNTING_JOB = (
    "import time\nfor number in range({}):\n    print('line', number, flush=True)\n    time.sleep(0.2)\nexit(7)\n"
)


@pytest.mark.essential
def test_a_detached_run_is_followed_and_waited_for_after_its_keeper_is_lost(cluster):
    run_id = submit(cluster, "--detach", *cluster.store, write("job.py", COUNTING_JOB.format(40))).stdout.strip()
    releases.wait_for_line(run_id, *cluster.inside)
    releases.lose_keeper(run_id)
    output = run(*cluster.inside, ENVSHIP, "run", "logs", "-f", "--id", run_id).stdout
    releases.check_every_line_once(output)
    assert "line 39\n" in output
    run(*cluster.inside, ENVSHIP, "run", "wait", "--id", run_id, status=7)


def test_a_run_survives_a_hang_up_and_is_killed_from_another_process(cluster):
    line = submit_line(cluster, *cluster.store, write("job.py", COUNTING_JOB.format(3000)))
    with kit.background(*line, env=cluster.variables, log="log") as process:
        kit.wait_for(lambda: "line 1\n" in Path("log").read_text(), "the driver's output")
        os.killpg(process.pid, signal.SIGHUP)
        assert process.wait(30) == 129
    run_id = re.search(r"`envship run kill --id (\S+)`", Path("log").read_text())[1]
    assert "Running" in cluster.kubectl("get", "pod", f"{run_id}-driver")
    run(*cluster.inside, ENVSHIP, "run", "kill", "--id", run_id)
    assert not any(
        row.startswith(run_id) and "Terminating" not in row for row in cluster.kubectl("get", "pods").splitlines()
    )


def test_the_server_runs_a_custom_image_with_its_mounts(cluster, tmp_path):
    build = [
        "image",
        "--base",
        cluster.image,
        "--tag",
        f"{cluster.registry}/custom:1",
        "--with",
        make_wheel("wheels", "alpha"),
        "--spark-version",
        "3.5",
    ]
    run(*cluster.inside, ENVSHIP, *build, env={"PIP_NO_INDEX": "1"})
    profile = {
        "master": cluster.master,
        "deploy-mode": "cluster",
        "store": cluster.store[1],
        "store-url": cluster.store[3],
    }
    settings = {**profile, **{f'conf."{name}"': value for name, value in cluster.settings.items()}}
    write(
        "envship.toml",
        "[cluster.lab]\n" + "".join(f"{name} = {json.dumps(str(value))}\n" for name, value in settings.items()),
    )
    write(
        "job.py",
        """
        import json, os
        from pyspark import SparkContext
        def look(_):
            import alpha
            return [alpha.VERSION, os.environ["ENVSHIP_MOUNT"], open("/app/mount/app/job.py").read() == open("app/job.py").read()]
        print("RESULT", json.dumps([look(0), SparkContext().parallelize([0], 1).map(look).first()]))
        """,
    )
    env = {**cluster.variables, "ENVSHIP_ADMIN_TOKEN": TOKEN, "ENVSHIP_SERVER": "http://127.0.0.1:8080"}

    def call(line):
        return run(*cluster.inside, ENVSHIP, *line.split(), env=env, status=None).stdout

    with kit.background(*cluster.inside, ENVSHIP, "serve", "--cluster", "lab", env=env, log="log"):
        kit.wait_for(lambda: call("job list"), "the server")
        call(f"resource create --name image --type custom-runtime-image --image {cluster.registry}/custom:1")
        call("resource create --name code")
        call("resource upload --name code --local-path job.py")
        call(
            "job create --name job --mount-1-resource code --mount-1-prefix app --application-file app/job.py --runtime-image-resource-name image"
        )
        assert json.loads(call("job run --name job --wait"))["status"] == "succeeded", call("run logs --id 1") + call(
            "run logs --id 1 --type driver/stderr"
        )
        assert result_of(call("run logs --id 1")) == [["1.0", "/app/mount", True]] * 2
