"""The team server, through its API, its commands, other people's clients and its page."""

import base64
import contextlib
import http.client
import io
import json
import os
import random
import socket
import sqlite3
import threading
import time
import zipfile
from pathlib import Path

import pytest

import kit
import projects
from kit import envship, result_of, run, write
from team import TOKEN, Server

SPARK = "import json, os, sys\nfrom pyspark.sql import SparkSession\nspark = SparkSession.builder.getOrCreate()\n"


@pytest.fixture(scope="module")
def server(work):
    write(work / "server/envship.toml", '[cluster.lab]\nmaster = "local-cluster[1,1,1024]"\n')
    with Server(work / "server", "--cluster", "lab", "--max-upload-mb", "5") as started:
        yield started


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        for name, text in files.items():
            writer.writestr(name, text)
    return archive.getvalue()


def test_an_ad_hoc_job_with_a_sql_file_and_py_egg_and_zip_dependencies(server):
    write("query.sql", "SELECT 6 * 7")
    write("deps/one.py", "N = 1\n")
    write("deps/two.egg", zipped({"two/__init__.py": "N = 2\n"}))
    write("deps/three.zip", zipped({"three.py": "N = 3\n"}))
    write("beside.py", "N = 4\n")
    write(
        "job.py",
        SPARK + "def add(_):\n    import beside, one, two, three\n    return beside.N + one.N + two.N + three.N\n"
        "print('RESULT', json.dumps([spark.sql(open('query.sql').read()).first()[0], spark.sparkContext.parallelize([0]).map(add).first(), sys.argv[1:]]))\n",
    )
    dependencies = [f"--py-file=deps/{name}" for name in ("one.py", "two.egg", "three.zip")]
    assert result_of(server.cli("spark", "submit", "job.py", "arg", "--file", "query.sql", *dependencies).stdout) == [
        42,
        10,
        ["arg"],
    ]
    assert server.call("GET", "resources?filter=name[like]cli-submit%25")["meta"]["count"] == 0


def test_a_project_runs_through_the_server_as_it_does_here(server):
    for shape in ("typed below the root", "a module"):
        files, typed_in, words, expected = projects.SHAPES[shape]
        result = result_of(server.cli("submit", *words, cwd=projects.repository(shape, files) / typed_in).stdout)
        assert result["driver"] == result["task"] == expected


def test_mounts_under_prefixes_and_a_python_env(server):
    script = SPARK + (
        "import boto3, pandas, sibling\n"
        "def look(_):\n    import sibling\n    return [open('shared/rates.csv').read(), open(os.environ['ENVSHIP_MOUNT'] + '/shared/rates.csv').read(), int(pandas.Series([1, 2]).sum())]\n"
        "print('RESULT', json.dumps([look(0), spark.sparkContext.parallelize([0]).map(look).first(), sys.argv[1:], spark.conf.get('spark.day')]))\n"
    )
    write("code.zip", zipped({"etl.py": script, "sibling.py": ""}))
    for name, type in (("code", "files"), ("tables", "files"), ("science", "python-env")):
        server.cli("resource", "create", "--name", name, "--type", type)
    server.cli("resource", "upload-archive", "--name", "code", "--local-path", "code.zip")
    server.cli("resource", "upload", "--name", "tables", "--local-path", write("rates.csv", "a,1"))
    mounts = [
        "--mount-1-resource",
        "code",
        "--mount-1-prefix",
        "app/",
        "--mount-2-resource",
        "tables",
        "--mount-2-prefix",
        "shared",
    ]
    settings = [
        "--application-file",
        "/app/mount/app/etl.py",
        "--arg",
        "{{{day}}}",
        "--conf",
        "spark.day={{{day}}}",
        "--default-variable",
        "day=today",
    ]
    create = [
        "job",
        "create",
        "--name",
        "etl",
        "--type",
        "spark",
        *mounts,
        *settings,
        "--python-env-resource-name",
        "science",
    ]
    assert "not ready" in server.cli(*create, status=1).stderr

    server.cli(
        "resource", "upload", "--name", "science", "--local-path", write("requirements.txt", "boto3\r\npandas\r\n")
    )
    assert {"boto3", "pandas"} <= set(server.reach("resources/science", "ready", "failed")["packages"])
    assert [
        event["message"] for event in json.loads(server.cli("resource", "list-events", "--name", "science").stdout)
    ][-2:] == ["building", "ready"]
    assert "Published" in server.cli("resource", "logs", "--name", "science").stdout
    server.cli(*create)
    assert "in use by the job etl" in server.cli("resource", "delete", "--name", "science", status=1).stderr

    ended = json.loads(server.cli("job", "run", "--name", "etl", "--variable", "day=monday", "--wait").stdout)
    seen = ["a,1", "a,1", 3]
    assert result_of(server.cli("run", "logs", "--id", ended["id"]).stdout) == [seen, seen, ["monday"], "monday"]
    assert ended["timings"]["spark"] > 1


def test_a_failed_build_says_why(server):
    server.files("broken", {"requirements.txt": "--no-index\nnosuchpackage\n"}, "python-env")
    assert server.reach("resources/broken", "ready", "failed")["status"] == "failed"
    assert "nosuchpackage" in server.call("GET", "resource-logs/broken")


def test_a_python_env_obeys_the_lock_beside_its_requirements(server, tmp_path):
    for version in ("1.0", "2.0"):
        kit.make_wheel("wheels", "alpha", version)
    requirements = write("requirements.txt", f"--no-index\n-f {tmp_path}/wheels\nalpha\n").read_text()
    kit.envship("lock", "--with", "alpha==1.0")
    files = {"pylock.toml": Path("pylock.toml").read_text(), "requirements.txt": requirements}
    server.files("locked", files, "python-env")
    assert server.reach("resources/locked", "ready", "failed")["packages"] == {"alpha": "1.0"}


def test_a_run_whose_traces_a_power_cut_took_is_not_started_again(tmp_path):
    with Server(tmp_path) as server:
        server.job("once", "print('ran')")
        server.output(run := server.call("POST", "jobs/once/run")["id"])
    for name in ("pid", "status"):
        write(f"data/runs/{run}/{name}")
    with contextlib.closing(sqlite3.connect("data/envship.db")) as database, database:
        before_the_boot = "json_set(document, '$.status', 'running', '$.launchedAt', 1.0)"
        database.execute(f"UPDATE runs SET status = 'running', document = {before_the_boot}")
    with Server(tmp_path) as server:
        assert server.reach(f"job-runs/{run}", "unknown", "succeeded")["status"] == "unknown"


def test_a_run_keeps_its_content_and_does_not_inherit_the_token(server):
    server.job("kept", "import os\nprint('first', [name for name, value in os.environ.items() if 'marker' in value])\n")
    first = server.call("POST", "jobs/kept/run")["id"]
    server.call("PUT", "resources/kept/job.py", b"print('second')")
    assert server.output(first) == "first []\n"
    server.call("DELETE", "jobs/kept")
    server.call("DELETE", "resources/kept")
    assert server.output(server.call("POST", f"job-runs/{first}/rerun")["id"]) == "first []\n"


def test_the_airflow_operators_calls(server):
    server.job("waits", "import time\nprint('waiting', flush=True)\ntime.sleep(600)\n")
    basic = {
        "token": None,
        "headers": {"Authorization": "Basic " + base64.b64encode(f"airflow:{TOKEN}".encode()).decode()},
    }
    assert "appName" in server.call("GET", "/api/v1/info", **basic)
    body = {
        "variables": {"ds": "2024-01-31"},
        "overrides": {"spark": {"executorCores": "1"}},
        "requestID": "dag#1",
        "user": None,
    }
    id = server.call("POST", "/api/v1/jobs/waits/run", body, 201, **basic)["id"]
    assert server.call("POST", "/api/v1/jobs/waits/run", body, 409, **basic)["id"] == id
    kit.wait_for(lambda: "waiting" in server.call("GET", f"job-runs/{id}/logs"), "the live log")
    assert server.call("GET", f"/api/v1/job-runs/{id}", **basic)["status"] == "running"
    assert server.call("POST", f"/api/v1/job-runs/{id}/kill", **basic) == {}
    server.output(id, "killed")


def test_cdepy_unmodified(server):
    write("hello.py", "print('hello from cdepy')\n")
    script = f"""
import json, time
from cdepy import cdeconnection, cdejob, cdemanager, cderesource
connection = cdeconnection.CdeConnection("{server.url}/dex/api/v1", "me", None, TOKEN="{TOKEN}")
manager = cdemanager.CdeClusterManager(connection)
manager.createResource(cderesource.CdeFilesResource("from-cdepy").createResourceDefinition())
manager.uploadFileToResource("from-cdepy", ".", "hello.py")
manager.createJob(cdejob.CdeSparkJob(connection).createJobDefinition("from-cdepy", "from-cdepy", "hello.py", executorCores=1))
manager.runJob("from-cdepy")
while (run := json.loads(manager.listJobRuns("spark"))["runs"][0])["status"] in ("starting", "running"):
    time.sleep(0.3)
print("LOG", run["status"], manager.downloadJobRunLogs(str(run["id"]), "driver/stdout"))
"""
    output = run(kit.venv("clients", *kit.CLIENTS) / "bin/python", "-c", script).stdout
    assert "LOG succeeded hello from cdepy" in output


def test_a_request_with_no_body_leaves_the_connection_usable(server):
    server.call("POST", "resources", {"name": "brief"})
    with socket.create_connection(("127.0.0.1", server.port), timeout=20) as connection:
        for line, status in (("DELETE resources/brief", 204), ("POST jobs/absent/run", 404), ("GET jobs", 200)):
            request = f"{line.replace(' ', ' /dex/api/v1/')} HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\n\r\n"
            connection.sendall(request.encode())
            answer = http.client.HTTPResponse(connection)
            answer.begin()
            answer.read()
            assert answer.status == status


def test_tokens(server):
    for path in ("resources", "job-runs/1", "/metrics", "no/such/route"):
        server.call("GET", path, status=401, token=None)
    reader = server.cli("token", "create", "--name", "reader", "--read-only").stdout.strip()
    writer = server.call("POST", "tokens", {"user": "writer"})
    server.call("GET", "jobs", token=reader)
    server.call("POST", "resources", {"name": "x"}, 403, reader)
    server.call("POST", "tokens", {"user": "x"}, 403, writer["token"])
    server.cli("token", "revoke", "--id", writer["id"])
    server.call("GET", "jobs", status=401, token=writer["token"])
    assert not any(reader.encode() in file.read_bytes() for file in server.folder.glob("data/envship.db*"))


def test_it_is_closed_by_default(tmp_path):
    assert "--tls-cert" in envship("serve", "--host", "0.0.0.0", status=1).stderr
    certificate, key = kit.make_certificate(tmp_path)
    with Server(tmp_path, "--tls-cert", certificate, "--tls-key", key, env={"ENVSHIP_ADMIN_TOKEN": None}) as secure:
        token = tmp_path / "data/admin-token"
        assert token.stat().st_mode & 0o777 == 0o600
        flags = ["--server", secure.url.replace("http", "https"), "--token-file", token]
        assert envship("job", "list", *flags, "--tls-ca-certs", certificate).stdout == "[]\n"
        assert "certificate" in envship("job", "list", *flags, status=1).stderr
        assert "another server" in envship("serve", "--data", "data", "--port", "0", status=1).stderr


def test_bad_requests_are_refused_by_name(server):
    server.files("target", {"dir/file": "x"})
    for path in ("..%2F..%2Fescape", "a/%2E%2E/b", "%2Fetc/passwd", "a%5Cb", "a%0Ab", "%FF"):
        server.call("PUT", f"resources/target/{path}", b"x", 400)
    server.call("PUT", "resources/target/dir", b"x", 409)
    server.call("PUT", "resources/target", zipped({"fine": "", "../escape": ""}), 400)
    server.call("PUT", "resources/target", zipped({"bomb": "0" * 6_000_000}), 413)
    assert [file["path"] for file in server.call("GET", "resources/target")["files"]] == ["dir/file"]

    with socket.create_connection(("127.0.0.1", server.port), 5) as connection:
        connection.sendall(
            f"PUT /dex/api/v1/resources/target/big HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: 999999999999\r\n\r\n".encode()
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    job = {"name": "j", "spark": {"file": "a.py"}}
    for body, field in (
        (b"{oops", "not JSON"),
        (b"[" * 100_000, "nested"),
        ({**job, "name": "../x"}, "name:"),
        ({**job, "spark": {"file": "../a.py"}}, "spark.file:"),
        ({**job, "spark": {"file": "a.py", "executorCores": "many"}}, "spark.executorCores:"),
        ({**job, "spark": {"file": "a.py", "args": "x"}}, "spark.args:"),
        ({**job, "mounts": [{"resourceName": "target", "dirPrefix": "../up"}]}, "mounts[0].dirPrefix:"),
    ):
        assert field in server.call("POST", "jobs", body, 400)["message"]
    for query in ("filter=name%27)--[eq]x", "orderby=1;drop", "limit=x", "filter=name[rlike]("):
        server.call("GET", f"resources?{query}", status=400)


def test_lists_filters_health_metrics_and_openapi(server):
    for name in ("list-a", "list-b", "list-c"):
        server.files(name, {})
    page = server.call("GET", "resources?filter=name[rlike]^list-%20AND%20fileCount[lt]1&orderasc=false&limit=2")
    assert ([one["name"] for one in page["resources"]], page["meta"]) == (
        ["list-c", "list-b"],
        {"count": 3, "hasNext": True},
    )
    assert len(json.loads(server.cli("resource", "list", "--filter", "name[in]list-a,list-c").stdout)) == 2
    assert server.call("GET", "/healthz", token=None) == {"status": "ok"}
    assert 'envship_runs{status="running"} ' in server.call("GET", "/metrics")
    write("openapi.json", json.dumps(server.call("GET", "/openapi.json", token=None)))
    run(kit.venv("clients", *kit.CLIENTS) / "bin/openapi-spec-validator", "openapi.json")


def test_what_was_acknowledged_survives_being_killed(tmp_path):
    chance, acknowledged = random.Random(4), {}
    with Server(tmp_path) as server:
        server.files("box", {})
        for turn in range(30):
            killer = threading.Timer(chance.uniform(0, 0.05), server.process.kill)
            killer.start()
            with contextlib.suppress(OSError, http.client.HTTPException):
                for number in range(1000):
                    name, text = f"{turn}-{number}", chance.randbytes(2000).hex()
                    server.call("PUT", f"resources/box/{name}", text.encode())
                    acknowledged[name] = text
            killer.join()
            server.restart()
        assert len(acknowledged) > 10
        assert {name: server.call("GET", f"resources/box/{name}") for name in acknowledged} == acknowledged
    with contextlib.closing(sqlite3.connect(tmp_path / "data/envship.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        database.execute("PRAGMA user_version = 99")
    assert "upgrade envship" in envship("serve", "--data", "data", "--port", "0", status=1).stderr


def test_after_a_restart_builds_resume_and_runs_are_picked_up_or_marked(tmp_path, small):
    with Server(tmp_path, "--max-runs", "1") as server:
        server.job(
            "gate",
            f"import os, time\nprint('in', flush=True)\nwhile not os.path.exists('{tmp_path}/open'): time.sleep(0.05)\n",
        )
        lost, kept, queued = (server.call("POST", "jobs/gate/run")["id"] for _ in range(3))
        kit.wait_for(lambda: server.call("GET", f"job-runs/{lost}/logs"), "the first run")
        assert server.call("GET", f"job-runs/{kept}")["status"] == "starting"
        server.process.kill()
        os.killpg(int((tmp_path / f"data/runs/{lost}/pid").read_text()), 9)
        server.restart()
        assert "lost" in server.reach(f"job-runs/{lost}", "unknown")["message"]

        kit.wait_for(lambda: server.call("GET", f"job-runs/{kept}/logs"), "the second run")
        server.files("env", {"requirements.txt": small.read_text()}, "python-env")
        time.sleep(0.02)
        server.restart()
        write("open")
        assert server.output(kept) == server.output(queued) == "in\n"
        assert server.reach("resources/env", "ready", "failed")["status"] == "ready"


BROWSER = """
import os, shutil, sys
from playwright.sync_api import expect, sync_playwright

url, token, shots = sys.argv[1:]
quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic", "--disable-gpu"]
with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page(viewport={"width": 1200, "height": 900})
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    press = lambda name: page.get_by_role("button", name=name, exact=True).first.click()
    page.goto(url)
    page.get_by_label("Token").fill(token)
    press("Sign in")
    page.get_by_role("link", name="Resources").click()
    page.get_by_label("Name").fill("daily-files")
    press("Create resource")
    page.locator("input[type=file]").set_input_files(["daily.py", "<img src=x onerror=alert(1)>"])
    press("Upload")
    expect(page.get_by_role("cell", name="<img src=x onerror=alert(1)>")).to_be_visible()
    page.screenshot(path=f"{shots}/resource.png")
    page.get_by_role("link", name="Jobs").click()
    expect(page.get_by_role("heading", name="New job")).to_be_visible()
    page.get_by_label("Name").fill("daily-orders")
    page.locator("select[name=mount]").select_option("daily-files")
    page.get_by_label("Application file").fill("daily.py")
    page.screenshot(path=f"{shots}/jobs.png")
    press("Create job")
    expect(page.get_by_role("heading", name="Configuration")).to_be_visible()
    press("Run")
    expect(page.get_by_role("heading", name="Where the time went")).to_be_visible(timeout=180_000)
    expect(page.locator(".status")).to_have_text("succeeded")
    expect(page.locator("pre").first).to_contain_text("<b>3</b>")
    page.screenshot(path=f"{shots}/run.png")
    assert page.locator("main b, main img").count() == 0
    page.set_viewport_size({"width": 380, "height": 800})
    for view in ("runs", "jobs", "resources/daily-files"):
        page.goto(f"{url}/#/{view}")
        expect(page.locator("table").first).to_be_visible()
        page.screenshot(path=f"{shots}/phone-{view[:4]}.png")
        assert page.evaluate("document.documentElement.scrollWidth") <= 380, view
    assert errors == []
"""


def test_the_page_in_chromium(server):
    kit.debian_programs(chromium="chromium")
    write(
        "daily.py",
        SPARK
        + "rows = spark.range(3).selectExpr('id', 'id * 40 AS total')\nrows.show()\nprint(f'orders: <b>{rows.count()}</b>')\n",
    )
    write("<img src=x onerror=alert(1)>")
    shots = Path(kit.ROOT / "build/screenshots")
    run(kit.venv("clients", *kit.CLIENTS) / "bin/python", "-c", BROWSER, server.url, TOKEN, shots)
    assert (shots / "run.png").stat().st_size > 10_000
