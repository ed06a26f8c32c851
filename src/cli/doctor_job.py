"""Prints one line of JSON about the driver, and one about each executor."""

from __future__ import annotations

import json
import os
import platform
import shutil
import socket
import sys
import time

from pyspark import SparkContext


def read(path: str) -> str:
    try:
        with open(path) as file:
            return file.read()
    except OSError:
        return ""


def java_process() -> str:
    """The JVM above this process. It tells one executor from another."""
    pid = str(os.getpid())
    while pid not in ("", "0") and read(f"/proc/{pid}/comm").strip() != "java":
        pid = "".join(read(f"/proc/{pid}/stat").rpartition(")")[2].split()[1:2])
    return pid


def java_version(pid: str) -> str:
    program = os.path.realpath(f"/proc/{pid}/exe")
    home = os.path.dirname(os.path.dirname(program))
    release = read(f"{home}/release") or read(f"{home}/../release")
    return release.partition('JAVA_VERSION="')[2].partition('"')[0]


def describe(role: str) -> dict[str, str]:
    import pyspark

    cache = os.path.dirname(sys.prefix)
    pid = java_process()
    arguments = read(f"/proc/{pid}/cmdline").split("\0")
    if "--executor-id" in arguments:
        role += " " + arguments[arguments.index("--executor-id") + 1]
    return {
        "role": role,
        "host": socket.gethostname(),
        "os": read("/etc/os-release").partition('PRETTY_NAME="')[2].partition('"')[0],
        "cpu": platform.machine(),
        "glibc": (os.confstr("CS_GNU_LIBC_VERSION") or "").replace("glibc ", ""),
        "spark": pyspark.__version__,
        "java": java_version(pid),
        "python": platform.python_version(),
        "sys.executable": sys.executable,
        "sys.prefix": sys.prefix,
        "sys.path": os.pathsep.join(sys.path),
        "PYSPARK_PYTHON": os.environ.get("PYSPARK_PYTHON", ""),
        "node cache": cache,
        "free space": f"{shutil.disk_usage(cache).free / 1e9:.1f} GB",
    }


def describe_executor(_: object) -> dict[str, str]:
    time.sleep(0.3)  # So that one executor cannot take every task.
    return describe("executor")


context = SparkContext(appName="envship doctor")
nodes = {"driver": describe("driver")}
for _ in range(5):
    tasks = 2 * context.defaultParallelism
    for node in context.parallelize(range(tasks), tasks).map(describe_executor).collect():
        nodes[node["role"] + node["host"]] = node
    if len(nodes) >= context._jsc.sc().getExecutorMemoryStatus().size():
        break
context.stop()
for name in sorted(nodes):
    print("envship-doctor:", json.dumps(nodes[name]), flush=True)
