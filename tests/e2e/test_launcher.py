"""The launcher and the node's cache, in good times and bad."""

import contextlib
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

import kit
from kit import envship, flip_bit, make_wheel, run, write

PREFIX = "import sys, tools; print(sys.prefix)"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ENVSHIP_NODE_CACHE", str(tmp_path / "node"))
    return tmp_path / f"node/envship-{os.geteuid()}"


def prefix_of(bundle, **options):
    return Path(run(Path(bundle) / "python", "-c", PREFIX, **options).stdout.strip())


def trees(cache):
    return {path for path in cache.iterdir() if path.is_dir() and path.name != "home"}


def variant(small, name):
    envship("pack", "--env", small, "--with", make_wheel("wheels", name), "--format", "bundle", "-o", name)
    return name


def test_the_bundle_runs_on_a_root_that_holds_only_glibc_2_17(bundle, old_node):
    result = old_node.run(bundle, "/app/python", "-c", "import ssl, sqlite3, subprocess; subprocess.run('where')")
    assert result.stdout.startswith("/var/tmp/envship-4242/")
    assert result.stderr == ""


def test_k35_it_leaves_the_streams_and_arguments_alone(bundle):
    result = run(
        bundle / "python",
        "-c",
        "import sys; print(sys.argv[1:], input(), end=''); sys.exit(5)",
        "a b",
        "",
        input="typed\n",
        status=5,
    )
    assert (result.stdout, result.stderr) == ("['a b', ''] typed", "")


def test_k33_thirty_two_first_starts_share_one_tree_although_the_first_is_killed(bundle, cache):
    first = subprocess.Popen([bundle / "python", "-c", ""])
    while first.poll() is None and not list(cache.glob(".envship-tmp-*/tree/lib")):
        time.sleep(0.001)
    first.send_signal(19)
    others = [subprocess.Popen([bundle / "python", "-c", PREFIX], stdout=subprocess.PIPE, text=True) for _ in range(32)]
    first.kill()
    first.wait()
    prefixes = {Path(other.communicate()[0].strip()) for other in others}
    assert [other.returncode for other in others] == [0] * 32
    assert prefixes == trees(cache)
    assert len(prefixes) == 1


def as_job(secret):
    """What Spark gives each worker of one executor."""
    return {"PYTHON_WORKER_FACTORY_SECRET": secret}


READ = "import tools; print(tools.DATA)"
EDIT = """
import os, tools
data = tools.__path__[0] + "/data.txt"
before = os.stat(data)
os.chmod(data, 0o644)
open(data, "r+").write("BESIDE")
os.chmod(data, before.st_mode)
os.utime(data, ns=(before.st_atime_ns, before.st_mtime_ns))
"""


def test_a_jobs_write_reaches_no_other_environment_and_no_later_job(bundle, small):
    other = variant(small, "added")
    assert prefix_of(bundle) != prefix_of(other)
    run(bundle / "python", "-c", EDIT, env=as_job("first"))
    assert run(f"{other}/python", "-c", READ).stdout == "beside the module\n"
    assert run(bundle / "python", "-c", READ, env=as_job("first")).stdout == "BESIDE the module\n"
    assert run(bundle / "python", "-c", READ, env=as_job("second")).stdout == "beside the module\n"


@contextlib.contextmanager
def waiting_job(bundle, first, then, env=None):
    """Runs `first`, yields the prefix, and then runs `then`, which must print "done"."""
    code = f"{first}\n{PREFIX}; sys.stdout.flush(); input()\n{then}"
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": {**os.environ, **(env or {})}}
    with subprocess.Popen([bundle / "python", "-c", code], **options) as job:
        yield Path(job.stdout.readline().strip())
        assert job.communicate("\n")[0] == "done\n"


def test_a_running_job_keeps_what_it_wrote_while_another_gets_a_clean_tree(bundle):
    write_it = "import os, sys; os.chmod(sys.prefix, 0o755); open(sys.prefix + '/model', 'w').write('done')"
    with waiting_job(bundle, write_it, "print(open(sys.prefix + '/model').read())", as_job("first")) as prefix:
        others = {prefix_of(bundle, env=as_job("second")), prefix_of(bundle)}
        assert prefix_of(bundle, env=as_job("first")) == prefix
    [other] = others
    assert not (other / "model").exists()


def test_a_child_that_outlives_its_job_keeps_its_tree(bundle, small):
    child = "import time; time.sleep(600)"
    start = f"import subprocess as s, sys; print(s.Popen([sys.executable, '-c', {child!r}], stdout=s.DEVNULL, stderr=s.DEVNULL).pid)"
    prefix, orphan = prefix_of(bundle), int(run(bundle / "python", "-c", start).stdout)
    try:
        prefix_of(variant(small, "one"), env={"ENVSHIP_NODE_CACHE_MB": 1})
        assert (prefix / f"lib/python{kit.PYTHON}/os.py").exists()
    finally:
        os.kill(orphan, 9)


def test_systemd_tmpfiles_passes_over_a_running_jobs_tree(bundle, cache):
    kit.debian_programs(systemd_tmpfiles="systemd")
    with waiting_job(bundle, "", "import decimal; print('done')"):
        time.sleep(1.5)
        run("systemd-tmpfiles", "--clean", write("age.conf", f"d {cache.parent} - - - 1s\n"))


def test_a_folder_that_the_first_user_makes_is_open_to_the_next(bundle, tmp_path):
    prefix_of(bundle, env={"ENVSHIP_NODE_CACHE": tmp_path / "new/shared"}, umask=0o077)
    assert [Path(name).stat().st_mode & 0o7777 for name in ("new", "new/shared")] == [0o755, 0o1777]


def test_the_cache_leaves_a_reserve_on_its_disk(bundle, node):
    layers = json.loads((bundle / "manifest.json").read_text())["layers"]
    needed = sum(layer["unpacked_size"] + 2048 * layer["files"] for layer in layers)
    for room, place in ((1.03, "/tmp/"), (1.1, "/var/tmp/")):
        mounts = ["--size", str(int(needed * room)), "--tmpfs", "/var/tmp"]
        assert node.python(bundle, "python", PREFIX, mounts=mounts).startswith(place)


def test_this_machines_node_cache_is_not_the_clusters(bundle):
    for flags, is_named in (([], False), (["--node-cache", "/scratch"], True)):
        printed = envship("conf", "--for", "livy", "--env", bundle, "--store", "store", *flags).stdout
        assert ("ENVSHIP_NODE_CACHE" in printed) == is_named


def test_the_cache_is_bounded_but_a_tree_in_use_stays(bundle, small, cache):
    tiny = {"ENVSHIP_NODE_CACHE_MB": 1}
    command = [bundle / "python", "-c", f"{PREFIX}; sys.stdout.flush(); input(); import decimal"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as job:
        in_use = Path(job.stdout.readline().strip())
        prefix_of(variant(small, "one"), env=tiny)
        newest = prefix_of(variant(small, "two"), env=tiny)
        assert trees(cache) == {in_use, newest}
        job.communicate("\n")
    assert job.returncode == 0


@pytest.mark.parametrize("cleaner", ["by age", "by hand"])
def test_removed_files_are_restored_at_the_next_start(bundle, cleaner):
    prefix = prefix_of(bundle)
    before = kit.tree_digest(prefix / "lib")
    run("chmod", "-R", "u+w", prefix)
    if cleaner == "by age":
        run("find", prefix, "-type", "f", "-atime", "+10", "-delete")
        shutil.rmtree(next(prefix.glob("lib/*/site-packages/tools/tests")))
    else:
        next(prefix.glob("lib/*/site-packages/tools/data.txt")).unlink()
    assert prefix_of(bundle) == prefix
    assert before.items() <= kit.tree_digest(prefix / "lib").items()


def test_files_that_a_crash_left_empty_are_restored(bundle):
    prefix = prefix_of(bundle)
    data = prefix / f"lib/python{kit.PYTHON}/site-packages/tools/data.txt"
    data.chmod(0o644)
    data.write_text("")
    write(prefix / ".envship/counted", "an earlier boot")
    assert run(bundle / "python", "-c", "import tools; print(tools.DATA)").stdout == "beside the module\n"


@pytest.mark.parametrize("damage", ["block", "index", "footer", "truncated", "missing", "manifest", "short manifest"])
def test_damage_is_named_and_never_run(bundle, damage, cache):
    shutil.copytree(bundle, "copy")
    file = (
        Path("copy/manifest.json") if "manifest" in damage else max(Path("copy/layers").iterdir(), key=os.path.getsize)
    )
    if damage in ("truncated", "short manifest"):
        os.truncate(file, file.stat().st_size // 2)
    elif damage == "missing":
        file.unlink()
    else:
        flip_bit(file, {"block": 3_000_000, "index": -30, "footer": -12, "manifest": 300}[damage])
    result = run("copy/python", "-c", "print('ran')", status=127)
    assert result.stdout == ""
    assert file.name in result.stderr
    assert not cache.exists() or not trees(cache)


def test_a_cache_folder_that_others_can_write_is_not_used(bundle, cache, tmp_path):
    cache.mkdir(parents=True)
    if os.geteuid() == 0:
        os.chown(cache, 4242, 4242)
    else:
        cache.chmod(0o777)
    assert prefix_of(bundle).parent == tmp_path / cache.name
    assert list(cache.iterdir()) == []


def test_k34_noexec_full_and_read_only_places_are_passed_over(bundle, node, tmp_path):
    Path("container").mkdir()
    Path("noexec").mkdir()
    script = 'mount -t tmpfs -o noexec none noexec && cd "$1" && exec "$0" -c "import sys; print(sys.prefix)"'

    def start(folder, status=0):
        return run(
            "unshare",
            "-rm",
            "sh",
            "-c",
            script,
            bundle / "python",
            folder,
            env={"ENVSHIP_NODE_CACHE": tmp_path / "noexec"},
            status=status,
        )

    assert start("container").stdout.startswith(f"{tmp_path}/container/")
    said = start("noexec", status=127).stderr
    assert f"{tmp_path}/noexec/envship-0: its mount forbids running programs" in said
    assert "ENVSHIP_NODE_CACHE" in said

    full = ["--size", "1000000", "--tmpfs", "/var/tmp"]
    read_only = ["--tmpfs", "/var/tmp", "--remount-ro", "/var/tmp"]
    for mounts in (full, read_only):
        assert node.python(bundle, "python", PREFIX, mounts=mounts).startswith("/tmp/")
    assert (
        "are needed"
        in node.run(bundle, "/app/python", mounts=[*full, "--size", "1000000", "--tmpfs", "/tmp"], status=127).stderr
    )


def test_an_unsuitable_node_is_told_what_is_needed(old_node):
    envship("pack", "--with", "numpy>=2.3", "--format", "bundle", "-o", "out")
    said = old_node.run("out", "/app/python", status=127).stderr
    assert "needs glibc 2.2" in said
    assert "has 2.17" in said
