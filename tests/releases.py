"""Two versions of a job, for the tests of releases on every kind of store and cluster."""

import contextlib
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kit
import projects
from kit import envship, make_wheel, run, write

JOB = """
import json, sys
from pyspark import SparkContext
from shop import rules

def look(_):
    import alpha
    return [rules.VERSION, alpha.VERSION, open("conf/region.txt").read()]

print("RESULT", json.dumps([look(0), SparkContext().parallelize([0], 1).map(look).first(), sys.argv[1:]]))
"""

# It prints numbered lines until the file that it is given exists, and then ends with status 7.
SLOW_JOB = """
import itertools, os, sys, time
from pyspark import SparkContext
SparkContext()
for number in itertools.count():
    print("line", number, flush=True)
    if os.path.exists(sys.argv[1]):
        print("last line")
        sys.exit(7)
    time.sleep(0.2)
"""


def seen_by(version, *arguments):
    seen = [version, f"{version}.0", f"region {version}"]
    return [seen, seen, list(arguments)]


def check_out(version, folder="shop"):
    """Commits that version of the project, with its own code, data and package."""
    wheels = make_wheel("wheels", "alpha", f"{version}.0").parent
    files = {
        "requirements.txt": f"--no-index\n--find-links {wheels}\nalpha=={version}.0\n",
        "jobs/daily.py": JOB,
        "shop/__init__.py": "",
        "shop/rules.py": f"VERSION = {version}\n",
        "conf/region.txt": f"region {version}",
    }
    return projects.repository(folder, files)


def publish(version, *flags, **options):
    result = envship("publish", "--json", *flags, "jobs/daily.py", cwd=check_out(version), **options)
    return json.loads(result.stdout)


def elsewhere(name="elsewhere"):
    """The options of a command on a machine that has no checkout and has built nothing."""
    folder = write(f"{name}/folder/.git/HEAD").parents[1]
    return folder, {"ENVSHIP_CACHE_DIR": folder.parent / "cache"}


def check_race_for_a_tag(store, env=None):
    flags = ["--store", store, "--json"]
    releases = [publish(version, *flags, env=env)["release"] for version in (1, 2, 3, 4)]

    def move(release):
        return envship("release", "tag", *flags, release, "raced:prod", env=env, status=None)

    with ThreadPoolExecutor(4) as pool:
        results = dict(zip(releases, pool.map(move, releases), strict=True))
    history = json.loads(envship("release", "history", *flags, "raced:prod", env=env).stdout)["history"]
    assert sorted(move["release"] for move in history) == sorted(releases)
    winner = history[0]["release"]
    assert results[winner].returncode == 0
    assert all(result.returncode == 0 or "at the same moment" in result.stderr for result in results.values())
    listed = json.loads(envship("release", "list", *flags, env=env).stdout)["releases"]
    assert [release["release"] for release in listed if "raced:prod" in release["tags"]] == [winner]


def keeper_of(run_id):
    lock = Path(os.environ["XDG_STATE_HOME"], "envship/runs", run_id, "lock").stat()
    [fields] = [line.split() for line in Path("/proc/locks").read_text().splitlines() if f":{lock.st_ino} " in line]
    return int(fields[4])


def lose_keeper(run_id):
    """As when the machine that submitted the run restarts."""
    keeper = keeper_of(run_id)
    os.killpg(keeper, signal.SIGKILL)
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        kit.wait_for(lambda: not Path(f"/proc/{keeper}/fd").exists() or not os.listdir(f"/proc/{keeper}/fd"), "its end")


def check_every_line_once(output):
    numbers = [int(line.split()[1]) for line in output.splitlines() if line.startswith("line ")]
    assert len(numbers) > 1
    assert numbers == list(range(len(numbers)))


def wait_for_line(run_id, *prefix, **options):
    logs = [*prefix, kit.ENVSHIP, "run", "logs", "--id", run_id]
    kit.wait_for(lambda: "line 1\n" in run(*logs, **options).stdout, "the job's output")
