"""Extracts the packages of the zip that holds this module, on first import, and imports them from real files."""

from __future__ import annotations

import fcntl
import importlib
import json
import os
import platform
import shutil
import site
import sys
import tempfile
import zipfile
from importlib.machinery import FileFinder

SETTINGS = json.loads(r"""{"python": "", "arch": "", "payload": ""}""")
ARCHIVE = os.path.dirname(os.path.abspath(__file__))


def require_suitable_python() -> None:
    found = "{}.{}".format(*sys.version_info)
    if SETTINGS["python"] not in ("", found):
        raise ImportError(
            f"{ARCHIVE} holds native code for Python {SETTINGS['python']}, and this is Python {found}. "
            f"Pack it again with --python {found}."
        )
    if SETTINGS["arch"] not in ("", platform.machine()):
        raise ImportError(
            f"{ARCHIVE} holds native code for {SETTINGS['arch']}, and this machine is {platform.machine()}. "
            f"Pack it again with --target {platform.machine()}."
        )


def extract(tree: str) -> None:
    partial = tree + ".partial"
    shutil.rmtree(partial, ignore_errors=True)
    with zipfile.ZipFile(ARCHIVE) as archive:
        for member in archive.infolist():
            if member.filename.startswith(SETTINGS["payload"] + "/"):
                path = archive.extract(member, partial)
                if member.external_attr >> 16 & 0o100:
                    os.chmod(path, 0o755)
    # Older than every other file, so that a cleaner that goes by age takes it first.
    canary = os.path.join(partial, ".complete")
    open(canary, "w").close()
    os.utime(canary, (1, 1))
    shutil.rmtree(tree, ignore_errors=True)
    os.rename(partial, tree)


def extracted_in(parent: str) -> str:
    cache = os.path.join(parent, f"envship-{os.geteuid()}")
    os.makedirs(cache, 0o700, exist_ok=True)
    status = os.lstat(cache)
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise OSError("it belongs to another user, or others can write to it")
    if os.statvfs(cache).f_flag & getattr(os, "ST_NOEXEC", 0):
        raise OSError("its mount forbids running programs (noexec)")
    tree = os.path.join(cache, __name__)
    with open(tree + ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not os.path.exists(os.path.join(tree, ".complete")):
            extract(tree)
    return os.path.join(tree, SETTINGS["payload"])


def extracted() -> str:
    if os.path.isdir(ARCHIVE):
        return os.path.join(ARCHIVE, SETTINGS["payload"])
    refusals = []
    for parent in (os.environ.get("ENVSHIP_NODE_CACHE") or tempfile.gettempdir(), os.getcwd()):
        try:
            return extracted_in(os.path.abspath(parent))
        except OSError as error:
            refusals.append(f"{parent}: {error}")
    raise ImportError(
        f"cannot extract {ARCHIVE} ({'; '.join(refusals)}). Set ENVSHIP_NODE_CACHE to a folder with room."
    )


def replace_archive_on_path(folder: str) -> None:
    """A finder without loaders hides the stubs, which a namespace package would otherwise lose to."""
    ours = [index for index, path in enumerate(sys.path) if os.path.abspath(path) == ARCHIVE]
    for path in [ARCHIVE, *(sys.path[index] for index in ours)]:
        sys.path_importer_cache[path] = FileFinder(folder)
    sys.path.insert(min(ours, default=0), folder)
    site.addsitedir(folder)


def load(name: str) -> None:
    """Puts the real module in place of the stub that is being imported."""
    if FOLDER not in sys.path or ARCHIVE not in sys.path_importer_cache:
        replace_archive_on_path(FOLDER)
    sys.modules.pop(name, None)
    importlib.import_module(name)


require_suitable_python()
FOLDER = extracted()
