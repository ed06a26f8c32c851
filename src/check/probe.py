"""Runs in the packed environment, under -S. Starts `site` one file at a time, then imports the modules in argv[2:]."""

from __future__ import annotations

import importlib
import json
import os
import signal
import site
import sys
import tempfile
from collections.abc import Callable
from typing import Any

RESULT: dict[str, Any] = {"prefix": sys.prefix, "noisy": [], "failures": {}}
RESULT["scripts"] = os.listdir(os.path.join(sys.prefix, "bin"))
CAPTURED = tempfile.TemporaryFile()  # noqa: SIM115
os.dup2(CAPTURED.fileno(), 1)


def watched(function: Callable[..., object], culprit: Callable[..., str]) -> Callable[..., object]:
    def call(*arguments: object) -> object:
        before = os.lseek(1, 0, os.SEEK_CUR)
        result = function(*arguments)
        sys.stdout.flush()
        if os.lseek(1, 0, os.SEEK_CUR) > before:
            RESULT["noisy"].append(os.path.relpath(culprit(*arguments), sys.prefix))
        return result

    return call


def save() -> None:
    with open(sys.argv[1], "w") as file:
        json.dump(RESULT, file)


vars(site)["addpackage"] = watched(site.addpackage, lambda folder, name, _: os.path.join(folder, name))
vars(site)["execsitecustomize"] = watched(site.execsitecustomize, lambda: str(sys.modules["sitecustomize"].__file__))
site.main()
for module in sys.argv[2:]:
    # If the import kills the process, this is what stays.
    RESULT["failures"][module] = {"kind": "crash", "message": "the interpreter crashed or hung", "missing": ""}
    save()
    signal.alarm(120)
    try:
        importlib.import_module(module)
        del RESULT["failures"][module]
    except BaseException as error:
        lines = [line.strip() for line in str(error).splitlines() if line.strip(" *")] or [""]
        certain = isinstance(error, (ImportError, SyntaxError, FileNotFoundError)) or type(error) is LookupError
        RESULT["failures"][module] = {
            "kind": "certain" if certain else "doubtful",
            "message": f"{type(error).__name__}: {lines[-1] if isinstance(error, ImportError) else lines[0]}",
            "missing": (error.name or "") if isinstance(error, ModuleNotFoundError) else "",
        }
save()
os._exit(0)
