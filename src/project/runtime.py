"""Runs in every interpreter of a job, before the job does, and makes the project behave as it does in the checkout.

The launcher says what to do, in variables. Every task pays for the imports here, so there are next to none.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

TOP = os.environ.get("ENVSHIP_PROJECT", "")


def listed_in(variable: str) -> list[str]:
    return [entry for entry in os.environ.get(variable, "").split(":") if entry]


def stamp(path: str) -> tuple[int, int] | None:
    return (os.stat(path).st_mtime_ns, os.stat(path).st_size) if os.path.exists(path) else None


def is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(os.path.join(folder, ""))


def path_in_task(kind: Any, path: str, top: str, script: str, script_stamp: object) -> Any:
    """The task's own copy of a driver's path. What did not travel keeps its path, which may be meant for HDFS."""
    own = os.path.join(TOP, path[len(top) :].lstrip("/"))
    has_drivers_folder = stamp(script) == script_stamp  # As over NFS, where a task's writes are meant to land there.
    return kind(own if os.path.exists(own) and not has_drivers_folder else path)


def travelling_paths(script: str, variables: dict[str, Any]) -> dict[str, Any]:
    """Stand-ins for those of the variables that hold a path in the project. Each is pickled as a call of the above."""
    # Not the top itself, which may be as high as "/".
    roots = [folder for folder in map(str, sys.path) if is_under(folder, TOP) and folder != "/"]

    def is_in_project(value: object) -> bool:
        is_path = type(value) is str or type(value).__name__ == "PosixPath"
        return is_path and any(is_under(str(value), root) for root in roots)

    def stand_in(value: Any) -> Any:
        call = path_in_task, (type(value), str(value), TOP, script, stamp(script))
        return type("TravellingPath", (type(value),), {"__reduce_ex__": lambda *_: call})(value)

    return {name: stand_in(value) for name, value in list(variables.items()) if is_in_project(value)}


def dump_with_travelling_paths(dumps: Any, serializer: object, function: object) -> Any:
    """A function of the main module travels with its globals, `__file__` and whatever was made of it among them."""
    variables = vars(sys.modules["__main__"])
    script = str(variables.get("__file__"))
    stand_ins = travelling_paths(script, variables) if os.path.isfile(script) else {}
    originals = {name: variables[name] for name in stand_ins}
    variables.update(stand_ins)
    try:
        return dumps(serializer, function)
    finally:
        variables.update({name: originals[name] for name in originals if variables.get(name) is stand_ins[name]})


class PysparkWatcher:
    """Is asked about every import, and so learns when pyspark's serializer is there. It finds no module."""

    is_done = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        serializer = getattr(sys.modules.get("pyspark.serializers"), "CloudPickleSerializer", None)
        if serializer is not None and not self.is_done:
            self.is_done, dumps = True, serializer.dumps
            serializer.dumps = lambda self, function: dump_with_travelling_paths(dumps, self, function)


class ClustersPackages:
    """Spark puts pyspark and py4j on the path as zips with no metadata. This answers for their versions."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        return None

    def invalidate_caches(self) -> None:
        pass

    def find_distributions(self, context: Any) -> list[Any]:
        from importlib import import_module

        metadata = sys.modules[type(context).__module__]  # The standard module, or its backport.
        name = (context.name or "").lower()
        try:
            version = import_module(name + ".version").__version__ if name in ("pyspark", "py4j") else ""
        except ImportError:
            return []
        text = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        methods = {
            "read_text": lambda _, file: text if file == "METADATA" else None,
            "locate_file": lambda _, path: path,
        }
        return [type("Distribution", (metadata.Distribution,), methods)()] if version else []


class OwnPackages:
    """Finds the project's installed packages in the project itself, as an editable install would."""

    def __init__(self, roots: dict[str, str]) -> None:
        self.roots = roots

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.roots:
            return None
        from importlib.machinery import PathFinder

        return PathFinder.find_spec(name, [self.roots[name]])


class WithoutWorkingCopy:
    """Spark puts a task's folder first on sys.path, where the project's copy would hide installed packages."""

    def __init__(self, folder: str) -> None:
        if os.path.abspath(folder) != os.environ["ENVSHIP_WORKING_COPY"]:
            raise ImportError(folder)
        try:
            with open(os.path.join(folder, ".envship-copied"), "rb") as record:
                self.copied = set(os.fsdecode(record.read()).partition("\n")[2].split("/"))
        except OSError:
            raise ImportError(folder) from None
        self.finder: Any = sys.path_hooks[-1](folder)

    def find_spec(self, name: str, target: object = None) -> Any:
        return None if name in self.copied or name + ".py" in self.copied else self.finder.find_spec(name, target)

    def invalidate_caches(self) -> None:
        self.finder.invalidate_caches()


def keep_workers_python() -> None:
    """Many scripts point PYSPARK_PYTHON at the driver's own interpreter, which is a path on no executor."""
    plain: Any = type(os.environ)

    def set_variable(variables: Any, name: str, value: str) -> None:
        if name != "PYSPARK_PYTHON" or os.path.basename(value).startswith("envship-"):
            plain.__setitem__(variables, name, value)
        elif value not in (sys.executable, variables.get(name)):
            print(f"envship: warning: ignoring PYSPARK_PYTHON={value}: tasks run the shipped Python", file=sys.stderr)

    os.environ.__class__ = type(plain.__name__, (plain,), {"__setitem__": set_variable})


def run_next_sitecustomize() -> None:
    """Python runs only the first module of that name, and the environment may have its own."""
    runtime_folder = os.path.dirname(__file__)
    path, ours = sys.path, sys.modules.pop("sitecustomize")
    path[:] = [folder for folder in path if os.path.basename(folder) != os.path.basename(runtime_folder)]
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


def start() -> None:
    sys.path.extend(root for root in listed_in("ENVSHIP_LAST_ROOTS") if root not in sys.path)
    own = dict(entry.split("=", 1) for entry in listed_in("ENVSHIP_OWN_PACKAGES"))
    if own:
        sys.meta_path.insert(0, OwnPackages(own))
    if "ENVSHIP_WORKING_COPY" in os.environ:
        sys.path_hooks.insert(0, WithoutWorkingCopy)
    if "PYSPARK_GATEWAY_PORT" in os.environ or "PYSPARK_SUBMIT_ARGS" in os.environ:
        keep_workers_python()
    if "PYTHON_WORKER_FACTORY_SECRET" not in os.environ:
        sys.meta_path.insert(0, PysparkWatcher())
    sys.meta_path.append(ClustersPackages())
    run_next_sitecustomize()


# Spark takes only a file as the job, and runs its own copy of it. That file is two lines, which call one of these.


def run_script(path: str) -> None:
    os.execv(sys.executable, [sys.executable, os.path.join(TOP, path), *sys.argv[1:]])


def run_installed_script(name: str) -> None:
    run_script(os.path.join(sys.prefix, "bin", name))


def run_function(name: str, module: str, attributes: str) -> None:
    from functools import reduce
    from importlib import import_module

    del sys.path[0]
    sys.argv[0] = name
    function: Any = reduce(getattr, attributes.split("."), import_module(module))
    sys.exit(function())


def run_module(name: str) -> None:
    import runpy

    del sys.path[0]
    runpy.run_module(name, run_name="__main__", alter_sys=True)
