"""Packing, and starting on a node."""

import itertools
import os
import shutil
import statistics
import time
from pathlib import Path

import inputs
import kit
from harness import Row, medians, seconds
from inputs import CORES, IGZIP, RUNS, UV, rival, size_of
from kit import ENVSHIP, envship, envship_json, remove, run, write

FRESH = {"ENVSHIP_CACHE_DIR": "fresh-cache"}
COUNT = itertools.count()


def new_folder():
    """Nothing is deleted between runs, since ext4 is slow to reuse the inodes that it has just freed."""
    return write(f"out/{next(COUNT)}/.keep").parent


def first_start(bundle):
    return seconds(f"{bundle}/python", "-c", "", env={"ENVSHIP_NODE_CACHE": new_folder()})


def launcher_memory(bundle):
    cold = {**os.environ, "ENVSHIP_NODE_CACHE": str(new_folder())}
    return kit.peak_memory(f"{bundle}/python", "--envship-unpack", env=cold) / 1e6


def tar_zstd(prefix):
    return seconds(f"tar -C {prefix} -c . | zstd -3 -T{CORES} -q > env.tar.zst", before=lambda: remove("env.tar.zst"))


def first_pack(prefix, *arguments):
    return seconds(
        ENVSHIP, "pack", "-p", prefix, *arguments, env=FRESH, before=lambda: remove("fresh-cache", arguments[-1])
    )


def spawn_milliseconds(python):
    start = time.perf_counter()
    os.waitpid(os.posix_spawn(python, [python, "-S", "-c", ""], os.environ), 0)
    return 1000 * (time.perf_counter() - start)


def starts():
    prefix = inputs.reference()
    envship("pack", "-p", prefix, "--format", "bundle", "-o", "bundle")
    tar_zstd(prefix)
    seconds(f"tar -C {prefix} -c . | {IGZIP} -2 -T{CORES} > env.tar.gz")
    took = medians(
        RUNS + 2,
        ours=lambda: first_start("bundle"),
        gzip=lambda: seconds(f"gzip -dc env.tar.gz | tar -x -C {new_folder()}"),
        zstd=lambda: seconds(f"zstd -dc env.tar.zst | tar -x -C {new_folder()}"),
    )
    yield Row("First start on a node", took["ours"], "s", "`gzip -dc \\| tar`", took["gzip"], 4)
    yield Row("First start on a node", took["ours"], "s", "`zstd -dc \\| tar`", took["zstd"], 2)
    yield Row("Launcher's peak memory", launcher_memory("bundle"), "MB", target=128)
    direct = run("bundle/python", "-c", "import sys; print(sys.executable)").stdout.strip()
    added = [spawn_milliseconds("bundle/python") - spawn_milliseconds(direct) for _ in range(300)]
    yield Row("Added to each later start", statistics.median(added), "ms", target=3)


def packing():
    prefix = inputs.copy_of_reference()
    took = medians(
        RUNS,
        ours=lambda: first_pack(prefix, "-o", "ours.tar.gz"),
        igzip=lambda: seconds(
            f"tar -C {prefix} -c . | {IGZIP} -2 -T{CORES} > env.tar.gz", before=lambda: remove("env.tar.gz")
        ),
        conda_pack=lambda: seconds(rival("conda-pack"), "-p", prefix, "-fo", "theirs.tar.gz"),
    )
    yield Row("First pack to tar.gz", took["ours"], "s", "conda-pack", took["conda_pack"], 12)
    yield Row("First pack to tar.gz", took["ours"], "s", "`tar \\| igzip -2`", took["igzip"], 1.3)
    yield Row(
        "Its size beyond conda-pack's", 100 * (size_of("ours.tar.gz") / size_of("theirs.tar.gz") - 1), "%", target=12
    )
    remove("fresh-cache")
    yield Row(
        "Packer's peak memory",
        kit.peak_memory(ENVSHIP, "pack", "-p", prefix, "-fo", "ours.tar.gz", env={**os.environ, **FRESH}) / 1e6,
        "MB",
        target=256,
    )

    bundle = [ENVSHIP, "pack", "-p", prefix, "--format", "bundle", "-o", "bundle"]
    run(*bundle)
    shutil.copytree("bundle", "before")
    added = (f"added{number}" for number in itertools.count())
    inputs.add_small_package(prefix, next(added))
    run(*bundle)
    difference = envship_json("diff", "before", "bundle")
    took = medians(
        RUNS,
        ours=lambda: seconds(*bundle, before=lambda: inputs.add_small_package(prefix, next(added))),
        zstd=lambda: tar_zstd(prefix),
    )
    yield Row("Bundle again after adding a package", took["ours"], "s", "`tar \\| zstd -3`", took["zstd"], 10)
    yield Row("Its new bytes", 100 * difference["new_bytes"] / difference["total_bytes"], "%", target=5)

    write("job.py", "import numpy, pandas, sklearn\n")
    write("requirements.txt", inputs.REQUIREMENTS)
    for source, name in (("requirements.txt", "requirements"), (prefix, "the 1 GB prefix")):
        yield Row(f"Unchanged submit until Spark starts, from {name}", until_spark(source), "ms", target=100)
    for _ in range(2):
        repeated = envship_json("submit", "--timings", "--dry-run", "--env", prefix, "job.py")["timings"]["check"]
    yield Row("Of that, the repeated check", 1000 * repeated, "ms", target=20)
    remove("fresh-cache")
    timings = envship_json("pack", "--timings", "-p", prefix, "--format", "bundle", "-o", "bundle", env=FRESH)[
        "timings"
    ]
    yield Row(
        "First scan and static checks",
        timings["interpreter"] + timings["check"],
        "s",
        "`tar -c`",
        seconds(f"tar -C {prefix} -c . | cat > /dev/null"),
        1,
    )


def milliseconds_until_spark(*arguments, **options):
    """With a SPARK_HOME whose spark-submit only reads the clock."""
    if not Path("clock").exists():
        write("clock/jars/spark-core_2.13-4.1.2.jar")
        write("clock/bin/spark-submit", "#!/bin/bash\necho $EPOCHREALTIME\n").chmod(0o755)
    start = time.time()
    return 1000 * (
        float(envship("submit", *arguments, env={"SPARK_HOME": Path("clock").absolute()}, **options).stdout) - start
    )


def until_spark(source):
    def once():
        return milliseconds_until_spark("--env", source, "job.py")

    once()
    os.sync()  # That one packed and extracted the environment.
    return statistics.median(once() for _ in range(20))


def from_requirements():
    python = shutil.which("python")
    write("requirements.txt", inputs.REQUIREMENTS)
    run(rival("pip"), "download", "-q", "-d", "downloads", "-r", "requirements.txt")
    local = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": Path("downloads").absolute()}
    offline = "--no-index --find-links downloads -r requirements.txt"
    pack = [ENVSHIP, "pack", "--format", "bundle", "-o"]

    def first_time():
        remove("fresh-cache")
        return seconds(*pack, new_folder() / "out", env={**local, **FRESH})

    def interpreter_at_hand():
        remove("fresh-cache")
        run(*pack, new_folder() / "out", "--env", "/dev/null", env=FRESH)
        return seconds(*pack, new_folder() / "out", env={**local, **FRESH})

    def another_project():
        project = write(new_folder() / "requirements.txt", f"{inputs.REQUIREMENTS}numpy!=0.{next(COUNT)}\n")
        return seconds(*pack, new_folder() / "out", "--env", project, env={**local, **FRESH})

    def uv():
        venv = new_folder() / "venv"
        install = f"{UV} venv -q -p {python} {venv} && {UV} pip install -q -p {venv} --compile-bytecode {offline}"
        return seconds(f"{install} && tar -C {venv} -c . | zstd -3 -T{CORES} -q > {venv}.tar.zst")

    def venv_pack():
        venv = new_folder() / "venv"
        install = f"{python} -m venv {venv} && {venv}/bin/pip install -q {offline}"
        return seconds(f"{install} && {rival('venv-pack')} -q -p {venv} -o {venv}.tar.gz")

    def through_pex(*command):
        """With PEX's own pip at hand, and none of the packages."""
        remove("pex", "env.pex", "env.json")
        variables = {"PEX_ROOT": Path("pex").absolute(), "PATH": f"{rival('pex').parent}:{os.environ['PATH']}"}
        run(rival("pex"), "six", "-o", "six.pex", env=variables)
        return seconds(*command, env=variables)

    spec = write("spec/requirements.txt", f"--no-index\n--find-links={local['PIP_FIND_LINKS']}\n{inputs.REQUIREMENTS}")
    upload = f"import cluster_pack; cluster_pack.upload_spec('{spec}', '{Path('env.pex').absolute()}')"
    rivals = {
        "venv, pip and venv-pack": venv_pack,
        "PEX": lambda: through_pex(f"pex {offline} -o env.pex"),
        "cluster-pack": lambda: through_pex(rival("python"), "-c", upload),
    }
    uv()
    first_time()
    took = medians(RUNS, first=first_time, usual=interpreter_at_hand, seen=another_project, uv=uv, **rivals)
    for name in rivals:
        yield Row("Requirements to artifact, first time", took["usual"], "s", name, took[name], 5)
    pipe = "uv with bytecode, `tar \\| zstd`"
    yield Row("Requirements to artifact, first time", took["usual"], "s", pipe, took["uv"], 1.2)
    yield Row("The same, installing the interpreter too", took["first"], "s", pipe, took["uv"])
    yield Row("The same, each package seen before", took["seen"], "s", pipe, took["uv"], 20)


def other_shapes():
    for name, make in inputs.SHAPES.items():
        prefix = make()
        runs = 1 if prefix.name == "learning" else RUNS
        bundle = ["--format", "bundle", "-o", "bundle"]
        took = medians(
            runs,
            zstd=lambda prefix=prefix: tar_zstd(prefix),
            first=lambda prefix=prefix, bundle=bundle: first_pack(prefix, *bundle),
            again=lambda prefix=prefix, bundle=bundle: seconds(ENVSHIP, "pack", "-p", prefix, *bundle, env=FRESH),
            start=lambda: first_start("bundle"),
            unzstd=lambda: seconds(f"zstd -dc env.tar.zst | tar -x -C {new_folder()}"),
        )
        yield Row(f"First bundle of {name}", took["first"], "s", "`tar \\| zstd -3`", took["zstd"])
        yield Row(f"Unchanged bundle of {name}", took["again"], "s", "`tar \\| zstd -3`", took["zstd"])
        yield Row(f"First start of {name}", took["start"], "s", "`zstd -dc \\| tar`", took["unzstd"])
        if prefix.name in ("tiny", "learning"):
            remove("fresh-cache", "bundle", "env.tar.zst", *(["out"] if runs == 1 else []))
            packer = kit.peak_memory(ENVSHIP, "pack", "-p", prefix, *bundle, env={**os.environ, **FRESH})
            yield Row(f"Packer's peak memory, {name}", packer / 1e6, "MB", target=256)
            yield Row(f"Launcher's peak memory, {name}", launcher_memory("bundle"), "MB", target=128)
