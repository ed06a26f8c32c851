"""Runs the command, and turns its JSON into a result or an exception."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from typing import Any, Callable


class EnvshipError(Exception):
    """The command's own message, and its hint."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(f"{message}\nhint: {hint}" if hint else message)
        self.message = message
        self.hint = hint


def executable() -> str:
    """The command that was installed with this module."""
    folder = os.path.abspath(__file__)
    while folder != "/":
        folder = os.path.dirname(folder)
        if os.path.isdir(f"{folder}/lib/envship") and os.path.isfile(f"{folder}/bin/envship"):
            return f"{folder}/bin/envship"
    found = shutil.which("envship")
    if found is None:
        raise EnvshipError("the envship command is not installed beside this module", "install envship's wheel")
    return found


def flags(**options: object) -> list[str]:
    """`spark_version="3.5"` as `--spark-version=3.5`. A list repeats the flag, and None and False leave it out."""
    result = []
    for name, given in options.items():
        flag = "--" + name.rstrip("_").replace("_", "-")
        for value in given if isinstance(given, (list, tuple)) else [given]:
            if value is not None and value is not False:
                result.append(flag if value is True else f"{flag}={value}")
    return result


def progress_display() -> Callable[[str], object]:
    """In a notebook, one line that is rewritten. Elsewhere, stderr."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if not hasattr(shell, "kernel"):
        return lambda line: print(line, file=sys.stderr)
    handle = sys.modules["IPython.display"].display({"text/plain": ""}, raw=True, display_id=True)

    def show(line: str) -> None:
        if line.startswith(("warning:", " ")):
            print(line, file=sys.stderr)
        else:
            handle.update({"text/plain": line}, raw=True)

    return show


def run(command: str, arguments: Iterable[str], variables: dict[str, str] | None = None) -> Any:
    show = progress_display()
    # An argument may hold a token, and any user can read a command line.
    line = [executable(), command, "--json", "--arguments-from-stdin"]
    with tempfile.TemporaryFile() as words, tempfile.TemporaryFile() as output:
        words.write(b"".join(os.fsencode(word) + b"\0" for word in arguments))
        words.seek(0)
        with subprocess.Popen(
            line,
            stdin=words,
            stdout=output,
            stderr=subprocess.PIPE,
            env={**os.environ, **(variables or {})},
        ) as process:
            said = []
            for raw in process.stderr or []:
                said.append(raw.decode(errors="replace").rstrip())
                if not any(text.startswith("error:") for text in said):
                    show(said[-1])
        output.seek(0)
        result = json.loads(output.read() or "{}")
    if process.returncode:
        raise EnvshipError(result.get("error", "\n".join(said)), result.get("hint", ""))
    return result
