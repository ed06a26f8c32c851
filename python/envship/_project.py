"""The project around a notebook, which may be edited while the session runs."""

from __future__ import annotations

import os
import sys
from typing import Any


def is_installed(path: str) -> bool:
    in_library = any(part in path + "/" for part in ("/site-packages/", "/dist-packages/", ".zip/"))
    return in_library or path.startswith(os.path.dirname(os.__file__))


def imported_from_project() -> list[str]:
    """The modules that the driver has imported from folders of its own. They travel even if git ignores them."""
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in list(sys.modules.items())}
    return sorted(
        name
        for name, file in files.items()
        if isinstance(file, str)
        and not is_installed(file)
        and name.split(".")[0] not in ("__main__", "envship", "pyspark", "py4j")
    )


def stamp(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_ino, status.st_size


class Project:
    """What the executors were last sent, and the options that chose it."""

    def __init__(self, options: dict[str, Any]) -> None:
        self.options: dict[str, Any] = {
            name: options[name] for name in ("include", "exclude", "cluster") if name in options
        }
        self.folder = os.getcwd()
        self.stamps: dict[str, object] = {}
        self.imported: list[str] = []

    def flags(self) -> dict[str, Any]:
        self.imported = imported_from_project()
        return {**self.options, "notebook_folder": self.folder, "imported": self.imported}

    @staticmethod
    def variables() -> dict[str, str]:
        """A notebook changes sys.path where a job would have PYTHONPATH."""
        return {"PYTHONPATH": ":".join(os.path.abspath(folder) for folder in sys.path if not is_installed(folder))}

    def note_sent(self, paths: list[str], planned_at: int) -> None:
        """A file that changed while the command was running may have been sent as it was before."""
        stamps = {path: stamp(path) for path in paths}
        self.stamps = {path: one if one and one[0] < planned_at else () for path, one in stamps.items()}

    def has_changed(self) -> bool:
        return (
            any(stamp(path) != known for path, known in self.stamps.items()) or imported_from_project() != self.imported
        )
