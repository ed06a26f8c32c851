"""What the end-to-end tests, the cluster tests and the benchmarks share."""

import base64
import contextlib
import hashlib
import http.client
import http.server
import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import textwrap
import threading
import time
import zipfile
from pathlib import Path

import pytest

import toolchain
from toolchain import ROOT

ENVSHIP = Path(os.environ.get("TESTED_ENVSHIP", ROOT / "build/bin/envship"))
UV = toolchain.listed("build") / "bin/uv"
# The tests run on the newest Python, but their jobs need one that Spark 3.5 and 4 both take.
PYTHON = "3.12"
JOB_PYTHON = toolchain.conda("job-python", [f"python={PYTHON}"]) / "bin/python"
GLIBC = ("libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1", "libresolv.so.2")
CLIENTS = (
    "cdepy",
    "pytz",
    "numpy",
    "pandas",
    "requests-toolbelt",
    "xmltodict",
    "pyparsing",
    "tabulate",
    "playwright",
    "openapi-spec-validator",
)


def clean_variables(work):
    """A machine with no Spark and no active environment. Only downloads are kept from one run to the next."""
    stray = (
        "SPARK",
        "PYSPARK",
        "ENVSHIP",
        "CONDA",
        "VIRTUAL_ENV",
        "HADOOP",
        "YARN",
        "AWS_",
        "KUBE",
        "PYTHON",
        "XDG_CONFIG",
    )
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith(stray)},
        "PATH": f"{JOB_PYTHON.parent}:{toolchain.listed('test')}/bin:/usr/sbin:/usr/bin:/sbin:/bin",
        "ENVSHIP_CACHE_DIR": str(work / "cache"),
        "ENVSHIP_NODE_CACHE": str(work / "node"),
        "XDG_CONFIG_HOME": str(work / "config"),
        "XDG_STATE_HOME": str(work / "state"),
        "UV_CACHE_DIR": str(toolchain.CACHE / "uv"),
        "MAMBA_ROOT_PREFIX": str(toolchain.CACHE / "mamba"),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def run(*command, status=0, env=None, timeout=600, **options):
    """Runs a program, and checks its status unless that is None. In `env`, None removes a variable."""
    variables = {name: str(value) for name, value in {**os.environ, **(env or {})}.items() if value is not None}
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    words = [str(word) for word in command]
    result = subprocess.run(
        words, env=variables, capture_output=True, text=True, errors="replace", timeout=timeout, **options
    )
    assert status in (None, result.returncode), (
        f"{words} gave {result.returncode}\n{result.stdout[-6000:]}\n{result.stderr[-6000:]}"
    )
    return result


def envship(*arguments, **options):
    return run(ENVSHIP, *arguments, **options)


def envship_json(command, *arguments, **options):
    return json.loads(envship(*command.split(), "--json", *arguments, **options).stdout)


PROJECT = """
[project]
name = "app"
version = "0.1"
requires-python = ">=3.10"
dependencies = ["alpha<2"]
optional-dependencies.fast = ["beta"]

[dependency-groups]
dev = ["gamma"]
"""


def installed(*arguments, **options):
    manifest = envship_json("inspect", *arguments, **options)
    return {package["name"]: package["version"] for package in manifest["packages"] if package["origin"] == "wheel"}


def evaluate(code, *arguments):
    envship("pack", *arguments, "--format", "bundle", "-o", "out")
    return run("out/python", "-c", code).stdout.strip()


def peak_memory(*command, **options):
    """In bytes, of the program itself. Measured from outside, since a child's own count starts at its parent's."""
    peak = 0
    with subprocess.Popen(
        [str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    ) as process:
        while process.poll() is None:
            with contextlib.suppress(OSError, IndexError):
                peak = max(
                    peak, 1024 * int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])
                )
            time.sleep(0.005)
    assert process.returncode == 0, command
    return peak


def kill_at_random(chance, longest, *command, env=None, undo=lambda: None):
    """Sends SIGKILL at some moment of the command. Where that ends first, its work is undone and it runs again."""
    while True:
        with background(*command, log="/dev/null", env=env) as process, contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(chance.uniform(0, longest))
        if process.returncode == -signal.SIGKILL:
            return
        assert process.returncode == 0
        undo()
        longest /= 2


def write(path, text=""):
    path = Path(path).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
    return path


def remove(*paths):
    for path in map(Path, paths):
        if path.is_dir():
            subprocess.run(["chmod", "-R", "u+w", path], check=True)
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def result_of(output):
    """What a job printed as `RESULT <json>`."""
    return json.loads(next(line for line in output.splitlines() if line.startswith("RESULT "))[7:])


def make_wheel(folder, name, version="1.0", files=None, requires=(), scripts=None, tag="py3-none-any"):
    info = f"{name}-{version}.dist-info"
    members = {**(files or {f"{name}.py": f"VERSION = {version!r}\n"})}
    members[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nProvides-Extra: more\n"
    members[f"{info}/METADATA"] += "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    members[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: test\nRoot-Is-Purelib: true\nTag: {tag}\n"
    if scripts:
        members[f"{info}/entry_points.txt"] = "[console_scripts]\n" + "".join(
            f"{k} = {v}\n" for k, v in scripts.items()
        )
    path = write(Path(folder) / f"{name}-{version}-{tag}.whl")
    record = ""
    with zipfile.ZipFile(path, "w") as wheel:
        for member, content in members.items():
            data = content if isinstance(content, bytes) else textwrap.dedent(content).encode()
            wheel.writestr(zipfile.ZipInfo(member), data)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
            record += f"{member},sha256={digest},{len(data)}\n"
        wheel.writestr(zipfile.ZipInfo(f"{info}/RECORD"), f"{record}{info}/RECORD,,\n")
    return path


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def tree_digest(folder):
    return {str(path.relative_to(folder)): sha256(path) for path in sorted(Path(folder).rglob("*")) if path.is_file()}


def flip_bit(path, offset):
    data = bytearray(Path(path).read_bytes())
    data[offset] ^= 1
    Path(path).write_bytes(data)


def rot(path, offset):
    """Flips a bit as a disk would, leaving the size and the times alone."""
    times = os.stat(path)
    flip_bit(path, offset)
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))


def forge_bundle(bundle, folder, **changes):
    """A copy whose manifest has other values, and still the right id."""
    shutil.copytree(bundle, folder, dirs_exist_ok=True)
    manifest = json.loads((bundle / "manifest.json").read_text()) | changes
    del manifest["id"]
    body = json.dumps(manifest)[1:]
    write(f"{folder}/manifest.json", f'{{"id": "{hashlib.sha256(body.encode()).hexdigest()}",{body}')


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if value := condition():
                return value
        time.sleep(0.1)
    raise TimeoutError(f"waited {seconds} s for {what}")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def background(*command, log, port=None, env=None, **options):
    """A process that is killed, with its group, when the block ends."""
    variables = {name: str(value) for name, value in {**os.environ, **(env or {})}.items() if value is not None}
    with open(write(log), "a") as output:
        words = [str(word) for word in command]
        process = subprocess.Popen(
            words,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            **options,
        )
    try:
        if port:
            wait_for(lambda: process.poll() is not None or is_listening(port), f"{command[0]} to listen")
            assert process.poll() is None, Path(log).read_text()[-4000:]
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Handler(http.server.BaseHTTPRequestHandler):
    """Passes every request to `respond(handler)`, which returns (status, body[, headers]), or None to hang up."""

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.respond(self)
        if answer is None:
            return
        status, body, headers = (*answer, {})[:3]
        data = body if isinstance(body, bytes) else (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = do_PATCH = serve

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def http_server(respond, tls=None):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.respond = respond
    server.handle_error = lambda *_: None
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


def forward(host, request):
    """A real server's answer to a request that `http_server` took."""
    connection = http.client.HTTPConnection(host)
    headers = {name: value for name, value in request.headers.items() if name != "Expect"}
    connection.request(request.command, request.path, request.body, headers)
    answer = connection.getresponse()
    kept = {name: answer.getheader(name) for name in ("Location", "Content-Type", "ETag") if answer.getheader(name)}
    return answer.status, answer.read(), kept


def flaky(host):
    """Forwards to a real server, but stalls once, and now and then is busy or drops the answer to what it has done."""
    turns = itertools.count(1)

    def respond(request):
        turn = next(turns)
        if turn == 5:
            return time.sleep(4)
        if turn % 14 == 0:
            return (503, 429)[turn // 14 % 2], ""
        answer = forward(host, request)
        return None if turn % 14 == 7 else answer

    return respond


def make_certificate(folder, address="127.0.0.1"):
    """A self-signed certificate, and its key."""
    files = Path(folder).absolute() / "cert.pem", Path(folder).absolute() / "key.pem"
    names = [
        "-subj",
        "/CN=envship test",
        "-addext",
        f"subjectAltName=IP:{address}",
        "-addext",
        "basicConstraints=critical,CA:FALSE",
    ]
    run(
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-days",
        "2",
        *names,
        "-out",
        files[0],
        "-keyout",
        files[1],
    )
    return files


def debian_programs(**packages):
    """Installs Debian's packages for the programs that are missing."""
    missing = [package for program, package in packages.items() if not shutil.which(program.replace("_", "-"))]
    if missing and (os.geteuid() != 0 or not shutil.which("apt-get")):
        pytest.skip(f"this needs {', '.join(missing)}, and installing takes root on Debian")
    if missing:
        with toolchain.locked("apt"):
            run("apt-get", "update", "-qq")
            run(
                "apt-get",
                "install",
                "-qqy",
                "--no-install-recommends",
                *missing,
                env={"DEBIAN_FRONTEND": "noninteractive"},
            )


def host_libraries(program):
    paths = [word for word in run("ldd", program).stdout.split() if word.startswith("/")]
    return {Path(path).name: path for path in paths}


def conda_prefix(path, *specs):
    run(
        toolchain.micromamba(),
        "create",
        "-qy",
        "-p",
        Path(path).absolute(),
        "--override-channels",
        "-c",
        "conda-forge",
        *specs,
        env={"MAMBA_REGISTER_ENVS": "false"},
    )
    return Path(path).absolute()


def spark(version, java=17):
    """The variables that select a pyspark distribution, installed once."""

    def install(folder):
        uv = [
            UV,
            "pip",
            "install",
            "--python",
            JOB_PYTHON,
        ]
        old_setup_script = ["--build-constraints", write(folder / "constraints.txt", "pypandoc<1.8")]
        run(*uv, *old_setup_script, "--no-deps", "--target", folder, f"pyspark=={version}")

    return {
        "SPARK_HOME": toolchain.once(f"spark-{version}", version, install) / "pyspark",
        "JAVA_HOME": java_home(java),
    }


def java_home(version):
    prefix = toolchain.conda(f"java-{version}", [f"openjdk={version}"])
    return prefix / "lib/jvm" if (prefix / "lib/jvm/bin").exists() else prefix


def venv(name, *packages, python=None):
    """A virtual environment with real packages, made once."""

    def install(folder):
        run(UV, "venv", "--python", python or JOB_PYTHON, folder)
        run(UV, "pip", "install", "--python", folder / "bin/python", *packages)

    return toolchain.once(name, str([python or JOB_PYTHON, *packages]), install)


@contextlib.contextmanager
def standalone_cluster(folder, variables, workers=1, worker_env=None):
    """A real master and workers. Yields the master's address."""
    spark_class = [variables["SPARK_HOME"] / "bin/spark-class"]
    port = free_port()
    master = f"spark://127.0.0.1:{port}"
    env = {**variables, "SPARK_DAEMON_MEMORY": "512m", "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false"}
    with contextlib.ExitStack() as stack:
        here = ["--host", "127.0.0.1", "--webui-port", "0"]
        stack.enter_context(
            background(
                *spark_class,
                "org.apache.spark.deploy.master.Master",
                *here,
                "--port",
                port,
                log=folder / "master.log",
                port=port,
                env=env,
            )
        )
        for number in range(workers):
            log = folder / f"worker-{number}.log"
            size = ["--cores", "1", "--memory", "1g", "--work-dir", folder / f"work-{number}"]
            stack.enter_context(
                background(
                    *spark_class,
                    "org.apache.spark.deploy.worker.Worker",
                    *here,
                    *size,
                    master,
                    log=log,
                    env={**env, **(worker_env or {})},
                )
            )
            wait_for(lambda log=log: "Successfully registered" in log.read_text(), "the worker")
        yield master
