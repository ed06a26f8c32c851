"""Submit, walk away, come back."""

import json
import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

import kit
import releases
from kit import envship, envship_json, write
from releases import SLOW_JOB, check_every_line_once, lose_keeper, wait_for_line
from team import TOKEN, Server


@pytest.fixture(autouse=True)
def own_history(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    yield
    for run in envship_json("run list"):
        if run["status"] in ("starting", "running"):
            os.killpg(releases.keeper_of(run["id"]), signal.SIGKILL)


def status_of(run_id, **options):
    return envship_json("run describe", "--id", run_id, **options)["status"]


def test_a_detached_driver_is_followed_and_waited_for_from_another_process(tmp_path):
    run_id = envship(
        "submit", "--detach", write("job.py", SLOW_JOB), tmp_path / "stop", "--password=marker"
    ).stdout.strip()
    with kit.background(kit.ENVSHIP, "run", "logs", "-f", "--id", run_id, log="followed") as follower:
        wait_for_line(run_id)
        _, row = envship("run", "list").stdout.splitlines()
        assert row.split()[:3] == [run_id, "job", "running"]
        write("stop")
        envship("run", "wait", "--id", run_id, status=7)
        assert follower.wait(30) == 0
    check_every_line_once(Path("followed").read_text())
    assert Path("followed").read_text().endswith("last line\n")
    described = envship("run", "describe", "--id", run_id).stdout
    assert (json.loads(described)["status"], json.loads(described)["exitCode"]) == ("failed", 7)
    assert "marker" not in described
    assert "INFO SparkContext" in envship("run", "logs", "--id", run_id, "--type", "driver/stderr").stdout
    assert Path("state/envship/runs", run_id).stat().st_mode & 0o077 == 0


def test_a_run_outlives_its_terminal_until_it_is_killed():
    write("job.py", "import os\nprint('driver', os.getpid())\n" + SLOW_JOB)
    process, terminal = pty.fork()
    if process == 0:
        os.execv(kit.ENVSHIP, ["envship", "submit", "job.py", "never"])
    screen = b""
    while b"line 1" not in screen:
        screen += os.read(terminal, 1000)
    os.close(terminal)
    assert os.waitstatus_to_exitcode(os.waitpid(process, 0)[1]) == 129
    run_id = re.search(r"--id (envship-\w+)", screen.decode())[1]
    seen = envship("run", "logs", "--id", run_id).stdout
    kit.wait_for(lambda: len(envship("run", "logs", "--id", run_id).stdout) > len(seen) + 20, "more output")
    assert envship_json("run kill", "--id", run_id)["status"] == "killed"
    envship("run", "wait", "--id", run_id, status=130)
    check_every_line_once(envship("run", "logs", "--id", run_id).stdout)
    driver = Path(f"/proc/{seen.split()[1]}/cmdline")
    kit.wait_for(lambda: not driver.exists() or not driver.read_text(), "the driver to end", 10)


def test_a_driver_that_was_lost_with_the_machine_is_not_called_running():
    run_id = envship("submit", "--detach", write("job.py", "import time\ntime.sleep(600)\n")).stdout.strip()
    lose_keeper(run_id)
    assert status_of(run_id) == "unknown"
    assert "was lost" in envship("run", "wait", "--id", run_id, status=1).stderr


def test_a_failure_ends_with_its_traceback_and_sparks_chatter_is_in_the_log(tmp_path):
    write("shop/rules.py", "def check(number):\n    import absent_module\n")
    write(
        "job.py",
        """
        import sys
        from pyspark import SparkContext
        from shop import rules
        print("INFO from the job")
        SparkContext().parallelize([0], 1).map(rules.check).collect()
        """,
    )
    result = envship("submit", "--no-check", "--master", "local-cluster[1,1,1024]", "job.py", status=1)
    assert result.stdout.startswith("INFO from the job\n")
    assert " INFO " not in result.stderr
    assert "\tat org.apache" not in result.stderr
    ending = [
        "Traceback (most recent call last):",
        f'  File "{tmp_path}/shop/rules.py", line 2, in check',
        "    import absent_module",
        "ModuleNotFoundError: No module named 'absent_module'",
    ]
    assert result.stderr.splitlines()[-6:-2] == ending
    assert result.stderr.splitlines()[-1].startswith("hint: ")
    [run] = envship_json("run list")
    assert envship("run", "wait", "--id", run["id"], status=1).stderr.splitlines()[-6:-2] == ending


def test_a_user_who_asks_for_sparks_log_gets_it():
    assert (
        " INFO " in envship("submit", "--verbose", write("job.py", "import pyspark\npyspark.SparkContext()\n")).stderr
    )


def test_a_home_that_cannot_be_written_stops_only_detach():
    env = {"XDG_STATE_HOME": write("a-file")}
    result = envship("submit", write("job.py", "print('ran')\n"), env=env)
    assert (result.stdout, "is not recorded" in result.stderr) == ("ran\n", True)
    assert "XDG_STATE_HOME" in envship("submit", "--detach", "job.py", env=env, status=1).stderr


class Livy:
    """Its one kind of batch prints what it is told to, and ends when it is told to."""

    def __init__(self):
        self.started, self.state, self.lines, self.loses_replies = 0, "running", [], False
        self.delay = 0

    def __call__(self, request):
        if request.command == "POST":
            self.started += 1
            time.sleep(self.delay)
            return None if self.loses_replies else (201, {"id": self.started})
        if self.state == "forgotten":
            return 404, {"msg": "Session not found"}
        if request.command == "DELETE":
            self.state = "killed"
        return 200, {"state": self.state, "log": ["stdout: ", *self.lines[-5:]]}


@pytest.fixture
def livy(small):
    livy = Livy()
    with kit.http_server(livy) as url:
        livy.flags = ["--master", f"livy+{url}", "--env", small, "--store", "store", write("job.py")]
        yield livy


def test_a_run_on_livy_survives_a_hang_up_and_then_the_loss_of_its_keeper(livy):
    livy.lines += ["line 0", "line 1"]
    with kit.background(kit.ENVSHIP, "submit", *livy.flags, log="log") as process:
        kit.wait_for(lambda: "line 1" in Path("log").read_text(), "the job's output")
        os.killpg(process.pid, signal.SIGHUP)
        assert process.wait(30) == 129
    run_id = re.search(r"`envship run logs -f --id (\S+)`", Path("log").read_text())[1]
    livy.lines += ["line 2"]
    kit.wait_for(lambda: "line 2" in envship("run", "logs", "--id", run_id).stdout, "more output")
    lose_keeper(run_id)
    livy.lines += ["line 3", "line 4"]
    livy.state = "success"
    assert envship("run", "logs", "-f", "--id", run_id).stdout.splitlines() == livy.lines
    envship("run", "wait", "--id", run_id)
    assert livy.started == 1


def test_a_run_that_has_lost_its_keeper_is_listed_killed_or_found_gone(livy):
    first = envship("submit", "--detach", *livy.flags).stdout.strip()
    lose_keeper(first)
    assert [run["status"] for run in envship_json("run list")] == ["running"]
    lose_keeper(first)
    envship("run", "kill", "--id", first)
    assert (livy.state, status_of(first)) == ("killed", "killed")
    livy.state = "running"
    second = envship_json("submit", "--detach", *livy.flags)["run"]
    lose_keeper(second)
    livy.state = "forgotten"
    assert "no longer knows" in envship("run", "wait", "--id", second, status=1).stderr
    assert status_of(second) == "unknown"


def test_a_submit_whose_reply_was_lost_is_not_started_again_until_someone_has_looked(livy):
    livy.loses_replies = True
    assert "may have started" in envship("submit", *livy.flags, status=1).stderr
    livy.loses_replies, livy.state = False, "success"
    refusal = envship("submit", *livy.flags, status=1).stderr
    assert livy.started == 1
    envship("submit", *livy.flags, "other-arguments")
    envship("run", "kill", "--id", re.search(r"as run (\S+),", refusal)[1])
    envship("submit", *livy.flags)
    assert livy.started == 3


def test_a_submit_that_is_killed_before_the_reply_is_not_started_again(livy):
    livy.delay = 2
    with kit.background(kit.ENVSHIP, "submit", *livy.flags, log="log"):
        kit.wait_for(lambda: livy.started, "the submission")
    kit.wait_for(lambda: envship_json("run list")[0]["status"] == "unknown", "the keeper's end")
    assert "may still be running" in envship("submit", *livy.flags, status=1).stderr
    assert livy.started == 1


def test_ctrl_c_before_the_reply_still_stops_the_job(livy):
    livy.delay = 2
    with kit.background(kit.ENVSHIP, "submit", *livy.flags, log="log") as process:
        kit.wait_for(lambda: livy.started, "the submission")
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    assert livy.state == "killed"


def test_a_pod_that_may_have_been_made_is_removed_or_else_found_again(small):
    write("spark/jars/spark-core_2.12-3.5.5.jar")
    write("spark/bin/spark-submit", "#!/bin/sh\necho >> submitted\nexit 1\n").chmod(0o755)
    env = {"SPARK_HOME": Path("spark").absolute(), "JAVA_HOME": "/", "KUBECONFIG": "none"}
    answers = {"GET": 404, "DELETE": 200}
    with kit.http_server(lambda request: (answers[request.command], {})) as url:
        cluster = ["--master", f"k8s://{url}", "--deploy-mode", "cluster", "--store", "store"]
        submit = ["submit", *cluster, "--env", small, write("job.py")]
        envship(*submit, env=env, status=1)
        answers["DELETE"] = 503
        assert "may have started" in envship(*submit, env=env, status=1).stderr
        refusal = envship(*submit, env=env, status=1).stderr
        assert Path("submitted").read_text() == "\n\n"
        answers["DELETE"] = 200
        envship("run", "kill", "--id", re.search(r"as run (\S+),", refusal)[1])
        envship(*submit, env=env, status=1)
    assert Path("submitted").read_text() == "\n\n\n"


def test_a_reader_that_has_stalled_does_not_keep_a_run_from_being_killed(livy):
    livy.lines = ["x" * 300_000]
    with subprocess.Popen([kit.ENVSHIP, "submit", *livy.flags], stdout=subprocess.PIPE) as process:
        process.stdout.read(1)
        envship("run", "kill", "--id", envship_json("run list")[0]["id"], timeout=30)
        assert (process.wait(30), livy.state) == (130, "killed")


def test_a_server_that_was_never_reached_leaves_no_doubt(small):
    flags = [
        "--master",
        f"livy+http://127.0.0.1:{kit.free_port()}",
        "--env",
        small,
        "--store",
        "store",
        write("job.py"),
    ]
    for _ in range(2):
        assert "cannot reach" in envship("submit", *flags, status=1).stderr
    assert [run["status"] for run in envship_json("run list")] == ["failed"] * 2


def test_a_detached_run_on_mesos_is_killed_through_the_dispatcher(small):
    asked = []

    def dispatcher(request):
        asked.append(request.path)
        return 200, {"success": True, "submissionId": "driver-1", "driverState": "RUNNING"}

    with kit.http_server(dispatcher) as url:
        cluster = ["--master", url.replace("http", "mesos"), "--deploy-mode", "cluster"]
        run_id = envship(
            "submit", "--detach", *cluster, "--env", small, "--store", "store", write("job.py")
        ).stdout.strip()
        lose_keeper(run_id)
        assert envship_json("run describe", "--id", run_id)["onCluster"] == "driver-1"
        envship("run", "kill", "--id", run_id)
    assert asked[-1] == "/v1/submissions/kill/driver-1"


def test_old_runs_are_forgotten_and_nothing_else_is(livy):
    livy.state = "success"
    old = envship_json("submit", *livy.flags)["run"]
    theirs = write("state/envship/runs/notes/run.json")
    for path in (theirs, Path("state/envship/runs", old, "run.json")):
        os.utime(path, (time.time() - 31 * 86400,) * 2)
    new = envship_json("submit", *livy.flags)["run"]
    assert [run["id"] for run in envship_json("run list")] == [new]
    assert theirs.exists()
    assert "no record of a run" in envship("run", "logs", "--id", old, status=1).stderr


def test_runs_on_the_team_server_start_once_detach_and_outlive_a_hang_up(tmp_path):
    with Server(tmp_path) as server:
        lost = []

        def proxy(request):
            answer = kit.forward(server.url[7:], request)
            if request.path.endswith("/run") and not lost:
                return lost.append(request.path)
            return answer

        write("code/job.py", SLOW_JOB)
        with kit.http_server(proxy) as url:
            env = {"ENVSHIP_SERVER": url, "ENVSHIP_TOKEN": TOKEN}
            assert envship("submit", "--detach", "job.py", tmp_path / "stop", env=env, cwd="code").stdout == "1\n"
        assert lost
        _, row = server.cli("run", "list").stdout.splitlines()
        assert row.split()[0] == "1"
        write("stop")
        server.cli("run", "wait", "--id", "1", status=7)
        assert server.cli("run", "logs", "-f", "--id", "1").stdout.endswith("last line\n")

        env = {"ENVSHIP_SERVER": server.url, "ENVSHIP_TOKEN": TOKEN}
        with kit.background(kit.ENVSHIP, "submit", "job.py", "never", env=env, cwd="code", log="log") as process:
            kit.wait_for(lambda: "line 1" in Path("log").read_text(), "the job's output")
            process.send_signal(signal.SIGHUP)
            assert process.wait(30) == 129
        assert "envship run logs -f --id 2" in Path("log").read_text()
        assert status_of("2", env=env) == "running"
        server.cli("run", "kill", "--id", "2")
        server.reach("job-runs/2", "killed")
