"""Submitting from large git repositories."""

import itertools
import os
import random
import statistics
import time
from pathlib import Path

import kit
from harness import Row, seconds
from kit import envship, remove, write
from packing import milliseconds_until_spark
from projects import git


def module(chance, modules):
    """About 3 kB, with imports from the rest of the package."""
    imports = "".join(f"from shop.area{n // 20} import part{n}\n" for n in chance.sample(range(modules), 3))
    steps = (
        f'def step_{chance.getrandbits(32):x}(frame):\n    """Keeps rows above {chance.random()}."""\n    return frame.filter(frame.c{chance.randrange(999)} > {chance.random()})\n\n'
        for _ in range(20)
    )
    return f"import json, os\nfrom pyspark.sql import functions\n{imports}\n{''.join(steps)}"


def query(chance):
    return "".join(
        f"SELECT c{chance.randrange(999)}, SUM(c{chance.randrange(999)}) FROM t{chance.getrandbits(24):x} GROUP BY 1;\n"
        for _ in range(60)
    )


def make_repository(folder, files):
    """Two fifths are modules, and the job imports every one of them, which is the worst case."""
    chance, modules = random.Random(files), files * 2 // 5
    for number in range(modules):
        write(folder / f"shop/area{number // 20}/part{number}.py", module(chance, modules))
    for number in range(files - modules):
        write(folder / f"sql/area{number // 20}/query{number}.sql", query(chance))
    write(folder / "shop/__init__.py")
    write(folder / "requirements.txt", "six\n")
    write(folder / "jobs/etl.py", "from shop.area0 import part0\n")
    for command in (["init", "-q"], ["add", "-A"], ["-c", "gc.auto=0", "commit", "-qm", "all"]):
        git(folder, *command)


def large_repositories():
    envship("check", "--with", "six")  # So that the first submit below pays for the project alone.
    for files, limit in ((5_000, 100), (50_000, 1000)):
        folder, edits = Path(f"repository{files}").absolute(), itertools.count()
        make_repository(folder, files)

        def edit(folder=folder, edits=edits):
            with open(folder / "shop/area3/part60.py", "a") as file:
                file.write(f"EDIT = {next(edits)}\n")
            time.sleep(0.1)  # Nobody submits within the clock tick in which they saved.

        def submit(before=lambda: None, folder=folder):
            before()
            return milliseconds_until_spark("jobs/etl.py", cwd=folder)

        name = f"a repository of {files:,} files"
        yield Row(f"First submit until Spark starts, {name}", submit() / 1000)
        for measure, before in (("Unchanged submit", lambda: None), ("Submit after an edit", edit)):
            # Each submit leaves a launcher that extracts the project, as the JVM would be starting.
            took = statistics.median(submit(lambda before=before: (wait_for_launchers(), before())) for _ in range(11))
            yield Row(f"{measure} until Spark starts, {name}", took, "ms", target=limit)
        yield Row(f"A container's working copy of {name}", working_copy_seconds(folder))
        remove(folder)


def wait_for_launchers():
    kit.wait_for(lambda: kit.run("pgrep", "-f", "--", "--envship-unpack", status=None).returncode, "the launcher")
    os.sync()


def working_copy_seconds(folder):
    envship("pack", "jobs/etl.py", "--format", "bundle", "-o", Path("bundle").absolute(), cwd=folder)
    python = f"{Path('bundle').absolute()}/python -c pass"
    outside = min(seconds(python) for _ in range(2))
    container = {"NM_HOST": "node", "PYTHON_WORKER_FACTORY_SECRET": "any"}
    return statistics.median(seconds(f"cd $(mktemp -dp .); {python}", env=container) for _ in range(3)) - outside
