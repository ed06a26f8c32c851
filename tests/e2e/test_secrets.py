"""A secret goes where it is used, and nowhere else."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

import jobs
import kit
import projects
from kit import envship, envship_json, make_wheel, result_of, run, write
from team import Server

SETTINGS = {
    "spark.executorEnv.OPENAI_API_KEY": "PLANTED-1",
    "spark.sql.catalog.prod.credential": "PLANTED-2",
    "spark.hadoop.fs.azure.sas.data.acct.blob.example": "PLANTED-3",
    "spark.app.db": "jdbc:sqlserver://db.example;user=me;password=PLANTED-4",
    "spark.app.hub": "Endpoint=sb://hub.example/;SharedAccessKey=PLANTED-5",
    "spark.app.pem": "-----BEGIN PRIVATE KEY-----PLANTED-6",
    "spark.app.padded.password": " PLANTED-7 ",
}
PLATFORMS = "airflow dataproc dcos emr emr-serverless glue livy session spark-defaults spark-operator spark-submit sparkmagic zeppelin"


@pytest.fixture
def planted(tmp_path, conda):
    """A project and a conda environment with a secret wherever a user can put one. Yields the variables."""
    projects.commit(projects.make_project("/".join([str(tmp_path), "away/library"]), "library"))
    run("git", "clone", "-q", "--bare", "away/library", "away/www/library.git")
    run("git", "-C", "away/www/library.git", "update-server-info")
    wheel = make_wheel("away/www/simple/inhouse", "inhouse")
    write("away/www/simple/inhouse/index.html", f'<a href="{wheel.name}#sha256={kit.sha256(wheel)}">{wheel.name}</a>')

    def respond(request):
        if not request.headers.get("Authorization"):
            return 401, "", {"WWW-Authenticate": "Basic"}
        path = tmp_path / "away/www" / request.path.partition("?")[0].strip("/")
        if path.is_dir():
            return 200, (path / "index.html").read_bytes(), {"Content-Type": "text/html"}
        return (200, path.read_bytes()) if path.exists() else (404, "")

    run("cp", "-al", conda, "away/conda")
    write("away/conda/etc/conda/activate.d/env_vars.sh", "export OPENAI_API_KEY=PLANTED-8\nexport MODE=fast\n")
    write("away/conda/etc/conda/env_vars.d/ours.json", '{"DB": "postgresql://me:PLANTED-9@db.example/x"}')
    write("away/checkout/app/__init__.py")
    write("away/checkout/app/deploy_key", "-----BEGIN OPENSSH PRIVATE KEY-----\nPLANTED-10")
    projects.commit("away/checkout")
    write("away/checkout/app/credentials.json", "PLANTED-11")
    write(next(Path("away/conda").glob("lib/python3.??/site-packages")) / "app.pth", f"{tmp_path}/away/checkout\n")
    with kit.http_server(respond) as url:
        login = url.replace("//", "//me:${TOKEN}@")
        write("in/requirements.txt", f"--index-url {login}/simple\ninhouse\nlibrary @ git+{login}/library.git\n")
        write("in/job.py", "import pyspark\n")
        write(
            "in/envship.toml",
            "[cluster.lab.conf]\n" + "".join(f'"{key}" = "{value}"\n' for key, value in SETTINGS.items()),
        )
        spark = write("away/spark/jars/spark-core_2.12-3.5.5.jar").parents[1]
        write(spark / "bin/spark-submit", "#!/bin/sh\n").chmod(0o755)
        shutil.copy(spark / "bin/spark-submit", spark / "bin/pyspark")
        yield {
            "TOKEN": "PLANTED-12",
            "DB_LOGIN": "PLANTED-13",
            "SPARK_HOME": spark,
            "JAVA_HOME": spark,
            "PIP_FIND_LINKS": None,
            "ENVSHIP_CACHE_DIR": tmp_path / "out/cache",
            "ENVSHIP_NODE_CACHE": tmp_path / "out/node",
            "UV_CACHE_DIR": tmp_path / "out/uv",
        }


def test_k12_no_command_and_no_route_lets_a_secret_out(planted, tmp_path):
    kit.debian_programs(strace="strace")
    out = tmp_path / "out"

    def call(line, status=0, program=(kit.ENVSHIP,), env=None, **options):
        number = len(list(out.glob("*.said")))
        trace = [
            "strace",
            "-f",
            "--seccomp-bpf",
            "-s",
            "4000",
            "-e",
            "trace=execve",
            "-o",
            write(out / f"{number}.arguments"),
        ]
        result = run(
            *trace,
            *program,
            *line.format(out=out).split(),
            env=planted | (env or {}),
            cwd="in",
            status=status,
            **options,
        )
        write(out / f"{number}.said", result.stdout + result.stderr)
        return result

    for line in (
        "check job.py",
        "inspect --json",
        "inspect --sbom",
        "lock -o {out}/pylock.toml",
        "pack job.py -o {out}/env.tar",
    ):
        call(line)
    call("image job.py --base scratch --tag oci:{out}/image:1")
    for source in ("requirements.txt", "../away/conda"):
        uri = call(f"publish --env {source} --store {{out}}/store --no-check job.py").stdout.strip()
        call(f"pack --env {uri} --format directory --no-check -o {{out}}/{Path(source).stem}")
    assert run(out / "conda/bin/python", "-c", "import app, os; print(os.environ['MODE'])").stdout == "fast\n"
    call("store ls {out}/store")

    for master in ("local", "spark://127.0.0.1:1", "yarn"):
        flags = f"--cluster lab --master {master} --store {{out}}/store --secret DB_LOGIN"
        for line in (
            f"submit {flags} job.py",
            f"submit {flags} --dry-run job.py",
            f"submit {flags} --dry-run --json job.py",
            f"shell {flags}",
        ):
            call(line)
    for master in ("k8s://https://127.0.0.1:1", "livy+http://127.0.0.1:1", "mesos://127.0.0.1:1"):
        flags = f"--cluster lab --master {master} --deploy-mode cluster --store {{out}}/store --dry-run"
        call(f"submit {flags} --json job.py")
        assert "--secret cannot" in call(f"submit {flags} --secret DB_LOGIN job.py", status=1).stderr
    remote = {"SPARK_REMOTE": "sc://127.0.0.1:1/;token=PLANTED-14"}
    assert "--secret cannot" in call("submit --secret DB_LOGIN job.py", status=1, env=remote).stderr
    for platform in PLATFORMS.split():
        assert (
            "holds a secret"
            in call(f"conf --for {platform} --cluster lab --store {{out}}/store job.py", status=1).stderr
        )
    call("conf job.py -- --api-key x", status=1)
    script = write(
        "away/notebook.py",
        f"import envship, os\nenvship.pack('{out}/notebook.tar', 'requirements.txt', packages=[os.environ['WITH']])\n",
    )
    module = {
        "PYTHONPATH": kit.ROOT / "python",
        "PATH": f"{kit.ENVSHIP.parent}:{os.environ['PATH']}",
        "PYTHONDONTWRITEBYTECODE": 1,
    }
    with_login = Path("in/requirements.txt").read_text().splitlines()[-1].replace("${TOKEN}", "PLANTED-15")
    call(str(script), program=[sys.executable], env={**module, "WITH": with_login})

    with Server(tmp_path / "away") as server:
        reader = server.call("POST", "tokens", {"user": "reader", "readOnly": True})["token"]
        server.job("daily", "", conf=SETTINGS, args=["--api-key", "PLANTED-16"])
        server.call("PUT", "resources/daily/links.txt", b"db.password = PLANTED-17")
        filled = {"spark": {"conf": {"spark.db.password": "{{{db}}}"}}, "defaultVariables": {"db": "PLANTED-19"}}
        server.call("PATCH", "jobs/daily", filled)
        server.call("POST", "jobs/daily/run", {"variables": {"token": "PLANTED-18"}})
        shown = [server.call("GET", path, token=reader) for path in ("jobs", "jobs/daily", "job-runs", "job-runs/1")]
        shown.append(server.call("GET", "resources/daily/links.txt", token=reader, status=403))
        write(out / "server", json.dumps(shown) + (tmp_path / "away/server.log").read_text())

    assert run("grep", "-rl", "PLANTED", out, status=None).stdout == ""


def test_settings_reach_the_job_as_they_are_and_sparks_pages_hide_them():
    settings = {**SETTINGS, "spark.acme.tokenizer": "words", "spark.acme.sort.key": "day"}
    job = f"""
        import json, socket, urllib.request
        from pyspark import SparkContext
        context = SparkContext()
        page = urllib.request.urlopen(f"{{context.uiWebUrl}}/api/v1/applications/{{context.applicationId}}/environment").read()
        listening = [line.split()[1] for name in ("tcp", "tcp6") for line in open(f"/proc/net/{{name}}") if line.split()[3] == "0A"]
        ports = [int(context.uiWebUrl.rpartition(":")[2]), int(context.getConf().get("spark.driver.port"))]
        addresses = [address[-13:-5] for address in listening if int(address[-4:], 16) in ports]
        print("RESULT", json.dumps([{{key: context.getConf().get(key) for key in {list(settings)}}}, b"PLANTED" in page, addresses]))
        """
    flags = [f"--conf={key}={value}" for key, value in settings.items()]
    env = {**kit.spark("3.5.5"), "SPARK_LOCAL_IP": None}
    result = envship("submit", "--master", "local[1]", *flags, write("job.py", job), env=env)
    assert result_of(result.stdout) == [settings, False, ["0100007F"] * 2]
    assert "PLANTED" not in result.stderr


def test_a_setting_is_never_dropped_for_its_name():
    settings = {"spark.acme.tokenizer": "words", "spark.acme.sort.key": "day"}
    flags = [f"--conf={key}={value}" for key, value in settings.items()]
    assert settings.items() <= envship_json("conf", "--for", "spark-defaults", *flags)["conf"].items()


def test_a_secret_reaches_a_standalone_clusters_tasks(tmp_path):
    variables = kit.spark("3.5.5")
    with kit.standalone_cluster(tmp_path / "cluster", variables) as master:
        flags = ["--master", master, "--secret", "DB_LOGIN", write("job.py", jobs.SECRET_JOB)]
        assert "DB_LOGIN, which is not set" in envship("submit", *flags, env=variables, status=1).stderr
        result = envship("submit", *flags, env={**variables, "DB_LOGIN": jobs.AWKWARD_SECRET})
    jobs.check_secret_job(result.stdout + result.stderr, tmp_path / "cluster")


def test_a_job_that_is_sent_back_as_it_was_shown_keeps_its_secret(tmp_path):
    with Server(tmp_path, env=kit.spark("3.5.5")) as server:
        code = "from pyspark import SparkContext; print(repr(SparkContext().getConf().get('spark.my.password')))"
        server.job("daily", code, conf={"spark.my.password": "open sesame "})
        shown = server.call("GET", "jobs/daily")
        server.call("PATCH", "jobs/daily", shown)
        server.call("POST", "jobs", {**shown, "name": "copy"}, status=400)
        assert server.output(server.call("POST", "jobs/daily/run")["id"]) == "'open sesame '\n"


@pytest.mark.parametrize("closed", ["job.py", "editable/app/data.json", "library/code/x.py", "venv/etc/login"])
def test_a_file_that_others_cannot_read_stays_so_in_every_store(closed, make_venv, tmp_path):
    write(make_venv("venv") / "app.pth", f"{tmp_path}/editable\n")
    write("editable/app/__init__.py")
    write("job.py")
    projects.make_project("library", "library")
    write(closed, "'PLANTED'\n").chmod(0o600)
    if closed.startswith("library"):
        Path(closed).rename("library/code/library.py")
    uri = envship(
        "publish", "--env", "venv", "--with", "./library", "--store", "first", "--no-check", "job.py"
    ).stdout.strip()
    envship("publish", "--env", uri, "--store", "second", "--no-check")
    for store in ("first", "second"):
        holding = [
            layer
            for layer in Path(store).glob("layers/*")
            if "PLANTED" in run("zstd", "-dcf", layer, status=None).stdout
        ]
        assert [layer.stat().st_mode & 0o077 for layer in holding] == [0]
