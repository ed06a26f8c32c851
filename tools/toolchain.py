"""Installs what builds and tests envship from conda-forge into the user's cache."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "envship-dev"
SUBDIRS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}
SUBDIR = SUBDIRS.get(platform.machine(), "")

# py-rattler installs by channel name, so Python and pip are enough to reach micromamba.
BOOTSTRAP = """
import asyncio, os, sys, rattler
async def main(prefix):
    system = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["micromamba>=2.3"], virtual_packages=system)
    await rattler.install(records, prefix, cache_dir=prefix + "/pkgs", show_progress=False)
    os._exit(0)  # Its threads can crash an interpreter that shuts down normally.
asyncio.run(main(sys.argv[1]))
"""


def run(*command: str | Path, env: dict[str, str] | None = None) -> None:
    """Runs a set-up step. Its output goes to stderr, since stdout belongs to envship."""
    subprocess.run(command, check=True, env=env, stdout=sys.stderr)


@contextlib.contextmanager
def locked(name: str) -> Iterator[None]:
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def once(name: str, recipe: str, make: Callable[[Path], None]) -> Path:
    """The folder that `make` fills, made again only when the recipe changes."""
    folder = CACHE / f"{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"
    with locked(folder.name):
        if not (folder / ".complete").exists():
            print(f"Installing {name} into {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            (folder / ".complete").touch()
    return folder


def pip(folder: Path, *arguments: str | Path) -> None:
    # pip's build isolation hides pip itself through PYTHONPATH.
    env = {key: value for key, value in os.environ.items() if key not in ("PYTHONPATH", "PYTHONNOUSERSITE")}
    command = [sys.executable, "-m", "pip"]
    if subprocess.run([*command, "--version"], env=env, capture_output=True).returncode:
        run(sys.executable, "-m", "venv", folder / "pip", env=env)
        command[0] = str(folder / "pip/bin/python")
    run(*command, "--quiet", *arguments, env={**env, "PIP_ROOT_USER_ACTION": "ignore"})


def micromamba() -> Path:
    def make(prefix: Path) -> None:
        pip(prefix, "install", "--target", prefix / "rattler", "py-rattler>=0.30,<0.31")
        run(sys.executable, "-c", BOOTSTRAP, prefix, env={**os.environ, "PYTHONPATH": str(prefix / "rattler")})

    if sys.platform != "linux" or not SUBDIR:
        sys.exit("envship builds on Linux, on x86-64 or aarch64.")
    return once("micromamba", BOOTSTRAP, make) / "bin/micromamba"


def conda(name: str, specs: list[str], subdir: str = SUBDIR) -> Path:
    """A conda-forge environment that holds `specs`."""

    def make(prefix: Path) -> None:
        env = {**os.environ, "MAMBA_ROOT_PREFIX": str(CACHE / "mamba"), "MAMBA_REGISTER_ENVS": "false"}
        if subdir != SUBDIR:
            env["CONDA_OVERRIDE_GLIBC"] = "2.17"
        channel = ["--override-channels", "--channel", "conda-forge", "--platform", subdir]
        run(micromamba(), "create", "--yes", "--quiet", "--prefix", prefix, *channel, *specs, env=env)

    return once(name, "\n".join([subdir, *specs]), make)


def listed(name: str, subdir: str = SUBDIR) -> Path:
    """The environment that tools/environments/<name>.txt describes."""
    lines = (ROOT / f"tools/environments/{name}.txt").read_text().format(subdir=subdir).splitlines()
    return conda(name, [line for line in lines if line and not line.startswith("#")], subdir)


def python_tools() -> Path:
    """A virtual environment with the test runner and the linters. conda-forge has no mypy for the newest Python."""
    requirements, python = ROOT / "tools/environments/python-tools.txt", listed("test") / "bin/python"

    def make(folder: Path) -> None:
        uv = listed("build") / "bin/uv"
        run(uv, "venv", "--quiet", "--python", python, folder)
        run(uv, "pip", "install", "--quiet", "--python", folder / "bin/python", "--requirements", requirements)

    return once("python-tools", f"{python}\n{requirements.read_text()}", make)


def zstd_source() -> Path:
    """zstd as one C file, from the source distribution of its Python binding. The cross-built launcher compiles it."""
    release = "zstandard==0.26.0"

    def make(folder: Path) -> None:
        pip(folder, "download", "--no-deps", "--no-binary=zstandard", "--dest", folder, release)
        run("tar", "-xf", next(folder.glob("*.tar.gz")), "-C", folder, "--strip-components=1")

    return once("zstd", release, make) / "zstd/zstd.c"


def on_path(*prefixes: Path) -> dict[str, str]:
    """This process's variables, with the prefixes' programs first on PATH."""
    folders = [str(prefix / "bin") for prefix in prefixes]
    return {**os.environ, "PATH": os.pathsep.join([*folders, os.environ.get("PATH", os.defpath)])}
