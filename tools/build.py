"""Configures and builds the C++ code with the toolchain."""

from __future__ import annotations

import os
import platform
import subprocess
import sys
from pathlib import Path

import toolchain
from toolchain import ROOT

BUILD = ROOT / "build"


def variables() -> dict[str, str]:
    # Flags that are meant for the machine's own compiler would point ours at the wrong libraries.
    env = {
        key: value for key, value in toolchain.on_path(toolchain.listed("build")).items() if not key.endswith("FLAGS")
    }
    return {
        **env,
        "CCACHE_DIR": str(toolchain.CACHE / "ccache"),
        "CCACHE_BASEDIR": str(ROOT),
        "CCACHE_NOHASHDIR": "1",  # Or a build with debug information is of no use to another clone.
        "CCACHE_SLOPPINESS": "pch_defines,time_macros,include_file_mtime,include_file_ctime",
    }


def build(*targets: str, folder: Path = BUILD, settings: dict[str, str] | None = None) -> Path:
    """Builds `targets` in `folder`, and says nothing when they are up to date."""
    prefix = toolchain.listed("build")
    env = variables()
    defines = {
        "CMAKE_CXX_COMPILER": f"{prefix}/bin/{platform.machine()}-conda-linux-gnu-g++",
        "CMAKE_CXX_COMPILER_LAUNCHER": f"{prefix}/bin/ccache",
        "CMAKE_CXX_FLAGS": "-O2",
        "ENVSHIP_TOOLCHAIN": str(prefix),
        **(settings or {}),
    }
    configure = [f"-D{name}={value}" for name, value in defines.items()]
    configured = folder / "configured-with"
    with toolchain.locked("build" + str(folder).replace("/", "-")[-200:]):
        if not configured.exists() or configured.read_text() != str(configure):
            cmake = [f"{prefix}/bin/cmake", "--fresh", "--log-level=WARNING", "-GNinja", f"-S{ROOT}", f"-B{folder}"]
            toolchain.run(*cmake, *configure, env=env)
            configured.write_text(str(configure))
        ninja = [f"{prefix}/bin/ninja", "-C", str(folder), f"-j{len(os.sched_getaffinity(0))}", *targets]
        if sys.stderr.isatty():
            toolchain.run(*ninja, env=env)
        else:
            result = subprocess.run([*ninja, "--quiet"], env=env, stdout=subprocess.PIPE, text=True)
            if result.returncode:
                sys.exit(result.stdout)
    return folder


def command() -> Path:
    return build("envship", "envship-launcher") / "bin/envship"


def foreign_launcher() -> None:
    """Cross-compiles the aarch64 launcher on x86-64, for `--target aarch64`."""
    if platform.machine() != "x86_64":
        return
    cross = toolchain.conda("cross", ["gxx_linux-aarch64>=15", "sysroot_linux-aarch64=2.17"])
    settings = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",
        "CMAKE_CXX_COMPILER": f"{cross}/bin/aarch64-conda-linux-gnu-g++",
        "CMAKE_C_COMPILER": f"{cross}/bin/aarch64-conda-linux-gnu-gcc",
        "ENVSHIP_ZSTD_SOURCE": str(toolchain.zstd_source()),
        "ENVSHIP_HELPERS": str(BUILD / "lib/envship"),
    }
    build("envship-launcher", folder=BUILD / "aarch64", settings=settings)


def everything() -> Path:
    foreign_launcher()
    return command()
