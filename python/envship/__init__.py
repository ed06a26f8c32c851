"""Ship a Python environment to Spark from a notebook or a program. A thin layer over the `envship` command."""

from __future__ import annotations

from typing import Any

from envship._artifacts import Packed, Published, pack, publish
from envship._command import EnvshipError
from envship._live import Changes, Packages, attach, install, list_packages, session, uninstall

__all__ = [
    "Changes",
    "EnvshipError",
    "Packages",
    "Packed",
    "Published",
    "attach",
    "install",
    "list_packages",
    "pack",
    "publish",
    "session",
    "uninstall",
]


def load_ipython_extension(shell: Any) -> None:
    from envship._magic import register

    register(shell)
