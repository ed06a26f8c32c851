"""Images, and the team server."""

import asyncio
import contextlib
import http.client
import os
import shutil
import sqlite3
import statistics
import time
from pathlib import Path

import images
import services

import inputs
import kit
from harness import Row, seconds
from kit import ENVSHIP, envship_json, run, write
from team import TOKEN, Server

CONTAINERFILE = """
FROM {base}
USER 0
COPY requirements.txt /
RUN {uv} pip install -q --python /python/bin/python --compile-bytecode --no-index --find-links /downloads -r /requirements.txt
"""


def image_builds():
    write("context/requirements.txt", inputs.REQUIREMENTS)
    run(inputs.rival("pip"), "download", "-q", "-d", "downloads", "-r", "context/requirements.txt")
    shutil.copy(inputs.small_wheel("added"), "downloads")
    local = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": Path("downloads").absolute()}
    podman = services.podman(Path.cwd())
    with services.registry(Path.cwd() / "registry") as registry:
        # podman's base has Python already, and its uv has a warm cache.
        root = images.small_root(Path("root").absolute())
        kit.conda_prefix(root / "python", "python=3.12")
        with_python = images.push(
            images.write_layout(
                root, Path("layout"), {"Env": ["PATH=/bin"]}, history=[{"created": "2000-01-01T00:00:00Z"}]
            ),
            f"{registry.host}/python:1",
        )
        base = images.push(images.small_image(), f"{registry.host}/base:1")
        write("context/Containerfile", CONTAINERFILE.format(base=with_python, uv=inputs.UV))
        run(*podman.command, "pull", "--tls-verify=false", with_python)
        tools = inputs.UV.parents[1]
        mounts = [
            f"--volume={source}:{target}"
            for source, target in (
                (tools, tools),
                (Path("downloads").absolute(), "/downloads"),
                (os.environ["UV_CACHE_DIR"], "/root/.cache/uv"),
            )
        ]

        def theirs(tag):
            build = seconds(
                *podman.command,
                "build",
                "--network=none",
                *podman.limits,
                *mounts,
                "-t",
                tag,
                "context",
            )
            return build + seconds(*podman.command, "push", "--tls-verify=false", tag)

        ours = [ENVSHIP, "image", "--env", "context/requirements.txt", "--base", base, "--tag"]
        run(ENVSHIP, "image", "--env", "/dev/null", "--base", base, "--tag", f"{registry.host}/ours:0")
        run(
            inputs.UV,
            "pip",
            "install",
            "--target",
            "warm",
            "--python",
            shutil.which("python"),
            "--no-index",
            "-f",
            "downloads",
            "-r",
            "context/requirements.txt",
        )
        rival = "`podman build` with uv, and a push"
        yield Row(
            "First image",
            seconds(*ours, f"{registry.host}/ours:1", env=local),
            "s",
            rival,
            theirs(f"{registry.host}/theirs:1"),
            5,
        )
        write("context/requirements.txt", inputs.REQUIREMENTS + "added\n")
        start = time.perf_counter()
        pushed = envship_json(*ours[1:], f"{registry.host}/ours:2", env=local)["pushed_layers"]
        yield Row(
            "Image after adding a package",
            time.perf_counter() - start,
            "s",
            rival,
            theirs(f"{registry.host}/theirs:2"),
            20,
        )
        yield Row("Its pushed layers", pushed, "layer", target=1)
        fresh = {
            **os.environ,
            **{name: str(value) for name, value in local.items()},
            "ENVSHIP_CACHE_DIR": "fresh-cache",
        }
        yield Row(
            "Peak memory for an image",
            kit.peak_memory(*ours, f"{registry.host}/again:1", env=fresh) / 1e6,
            "MB",
            target=256,
        )
    run(*podman.command, "system", "reset", "--force")


async def latencies(port, paths):
    """One client, which sends each request as soon as the last is answered."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    times = []
    for path in paths:
        start = time.perf_counter()
        writer.write(f"GET /dex/api/v1/{path} HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\n\r\n".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200")
        await reader.readexactly(int(head.split(b"Content-Length: ")[1].split()[0]))
        times.append(1000 * (time.perf_counter() - start))
    writer.close()
    return times


async def fifty_clients(port):
    def paths(client):
        for turn in range(100):
            yield from (
                f"job-runs/{1 + (client * 199 + turn) % 10_000}",
                "job-runs?orderby=ID&orderasc=false",
                "job-runs?filter=job[eq]job7",
            )

    return [
        time
        for client in await asyncio.gather(*(latencies(port, paths(client)) for client in range(50)))
        for time in client
    ]


def server():
    with Server(Path.cwd()) as team:
        team.job("job", "print()")
        team.output(team.call("POST", "jobs/job/run")["id"])
        with contextlib.closing(sqlite3.connect("data/envship.db")) as database, database:
            copy = "INSERT INTO runs SELECT ?1, ?2, status, NULL, json_set(document, '$.id', ?1, '$.job', ?2) FROM runs WHERE id = 1"
            database.executemany(copy, [(number, f"job{number % 50}") for number in range(2, 10_001)])
        yield Row(
            "Server: list and status, 99th percentile",
            statistics.quantiles(asyncio.run(fifty_clients(team.port)), n=100)[98],
            "ms",
            target=20,
        )

        connection = http.client.HTTPConnection("127.0.0.1", team.port)
        block = os.urandom(1_000_000)
        connection.request(
            "PUT",
            "/dex/api/v1/resources/job/large",
            (block for _ in range(2000)),
            {"Authorization": f"Bearer {TOKEN}", "Content-Length": "2000000000"},
        )
        assert connection.getresponse().status == 201
        peak = int(Path(f"/proc/{team.process.pid}/status").read_text().split("VmHWM:")[1].split()[0])
        yield Row("Server: peak memory after a 2 GB upload", peak / 1000, "MB", target=100)

        def build(name, text):
            start = time.perf_counter()
            team.files(name, {"requirements.txt": text}, "python-env")
            while (status := team.call("GET", f"resources/{name}")["status"]) != "ready":
                assert status != "failed"
                time.sleep(0.01)
            return time.perf_counter() - start

        build("first", inputs.REQUIREMENTS)
        ours = statistics.median(
            build(f"again{number}", f"{inputs.REQUIREMENTS}numpy!=0.{number}\n") for number in range(3)
        )
    run(inputs.rival("pip"), "download", "-q", "-d", "downloads", "-r", write("requirements.txt", inputs.REQUIREMENTS))
    theirs = seconds("python -m venv venv && venv/bin/pip install -q --no-index -f downloads -r requirements.txt")
    yield Row("Server: an environment of packages seen before", ours, "s", "venv and pip", theirs, 20)
