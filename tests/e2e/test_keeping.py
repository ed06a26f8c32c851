"""envship deletes only what it made, and replaces only what it was meant to."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest

import kit
from kit import envship, envship_json, make_wheel, run, write


def age(store, days=40):
    for path in Path(store).rglob("*"):
        os.utime(path, (time.time() - days * 86400,) * 2)
    for lease in Path(store).glob("leases/*"):
        lease.rename(str(lease)[:-8] + "20200101")


def listed(store="store"):
    return envship_json("store ls", store)["environments"]


@pytest.mark.parametrize("history", ["never used", "released", "in use"])
def test_prune_touches_only_envships_own_names(history, tmp_path):
    own = {"ENVSHIP_CACHE_DIR": tmp_path / "data"}
    theirs = [
        write(f"data/{name}", "mine")
        for name in (
            "tmp/out.csv",
            "items/catalog.json",
            "items/report-2024",
            "memos/todo",
            "conda/envs/ml/x",
            "uv/CACHEDIR.TAG",
        )
    ]
    if history != "never used":
        envship("inspect", "--python", shutil.which("python"), env=own)
    if history == "released":
        Path("data/.envship-cache").unlink()
    envship("cache", "prune", "--all", env=own)
    assert [path.read_text() for path in theirs] == ["mine"] * 6
    assert {*Path("data/items").iterdir(), *Path("data/memos").iterdir()} == {
        path.relative_to(tmp_path) for path in theirs[1:4]
    }


def test_the_build_cache_trims_itself_and_spares_what_printed_settings_name(tmp_path, wheels):
    own = {"ENVSHIP_CACHE_DIR": tmp_path / "cache", "ENVSHIP_CACHE_MB": 150}
    python = ["--python", shutil.which("python"), "--no-check"]
    for number in range(6):
        wheel = make_wheel(wheels, f"heavy{number}", files={"ballast": os.urandom(20_000_000)})
        if number == 0:
            launcher = envship_json("conf", "--for", "session", *python, "--with", wheel, env=own)["launcher"]
        else:
            envship("pack", *python, "--with", wheel, "--format", "bundle", "-o", "out", env=own)
        assert envship_json("cache info", env=own)["size"] < 170_000_000
    run(launcher, "-c", "import importlib.metadata as m; m.version('heavy0')")
    assert "Packing" not in envship("pack", *python, "--with", wheel, "--format", "bundle", "-o", "out", env=own).stderr


def test_a_server_does_not_move_into_a_folder_of_someones_runs():
    write("data/runs/1/results.csv")
    assert (
        "not a server's data folder" in envship("serve", "--port", "0", "--data", "data", status=1, timeout=30).stderr
    )


def test_gc_leaves_a_bundle_alone(bundle):
    shutil.copytree(bundle, "copy")
    envship("store", "gc", "copy", "--older-than", "0s")
    assert kit.tree_digest("copy") == kit.tree_digest(bundle)


@pytest.mark.parametrize("platform", ["airflow", "glue"])
def test_what_conf_printed_stays_until_it_is_unpinned(platform, small):
    said = envship(
        "conf", "--for", platform, "--env", small, "--store", "store", "--no-check", write("daily run.py")
    ).stderr
    [[pin]] = [one["pins"] for one in listed()]
    assert f"Pinned as {pin}" in said
    assert pin.startswith("daily_run-")
    age("store")
    assert envship_json("store gc", "store")["removed"] == []
    assert "has no pin" in envship("store", "unpin", "store", "--name", "daily", status=1).stderr
    envship("store", "unpin", "store", "--name", pin)
    envship("store", "gc", "store")
    assert list(kit.tree_digest("store")) == ["envship-store.json"]


@pytest.mark.parametrize("flags", [[], ["--with", "six", "--store", "other"]])
def test_an_environment_counts_as_used_by_any_route(flags, bundle):
    uri = envship("publish", "--env", bundle, "--store", "store").stdout.strip()
    age("store")
    envship("conf", "--for", "session", "--env", uri, *flags)
    envship("store", "gc", "store")
    assert [one["uri"] for one in listed()] == [uri]


def test_a_mistyped_keep_and_a_bad_manifest_cost_nothing(bundle):
    uri = envship("publish", "--env", bundle, "--store", "store").stdout.strip()
    before = kit.tree_digest("store")
    said = envship("store", "gc", "store", "--older-than", "0s", "--keep", uri[:-9] + "0000.json", status=1).stderr
    assert "nothing was removed" in said
    assert kit.tree_digest("store") == before
    write(f"store/envs/{'a' * 64}.json")
    assert [one["uri"] for one in listed()] == [uri]
    manifest = Path(uri.removeprefix("file://"))
    manifest.write_text(manifest.read_text() + "cut")
    kit.remove("store/leases")
    assert "delete it" in envship("store", "gc", "store").stderr
    assert len(list(Path("store/layers").iterdir())) == len(
        json.loads((bundle / "manifest.json").read_text())["layers"]
    )


@pytest.mark.parametrize(
    "command",
    [
        "lock -o pyproject.toml",
        "lock -o pipe.toml",
        "pack --force --format tar -o pyproject.toml",
        "pack --force --format tar -o more.txt",
        "pack --force --format tar -o pipe.toml",
        "pack --force --format tar -o /dev/stdout",
        "pack job.py --force --format tar -o helper.py",
        "pack --env old --format bundle -o old",
        "image --base scratch --tag docker-archive:helper.py",
    ],
)
def test_no_output_replaces_an_input_a_project_file_or_a_device(command, wheels, bundle):
    write("requirements.txt", "-r more.txt\n")
    write("more.txt", "beta\n")
    write("pyproject.toml", "[tool.black]\n")
    write("job.py", "import helper\n")
    write("helper.py", "X = 1\n")
    os.mkfifo("pipe.toml")
    shutil.copytree(bundle, "old")
    before = kit.tree_digest(".")
    assert "would replace" in envship(*command.split(), status=1).stderr
    assert kit.tree_digest(".") == before
    assert Path("pipe.toml").is_fifo()


@pytest.mark.parametrize("command", ["pack --force -o out.tar", "pack --format bundle -o out", "lock"])
def test_a_replacement_is_on_disk_before_the_old_one_goes(command, small):
    kit.debian_programs(strace="strace")
    envship(*command.split(), "--env", small)
    trace = ["strace", "-f", "-y", "-e", "trace=fsync,fdatasync,renameat2", "-o", "calls"]
    run(*trace, kit.ENVSHIP, *command.split(), "--env", small)
    calls = [line for line in Path("calls").read_text().splitlines() if f"{Path.cwd()}/.envship-tmp-" in line]
    assert "sync(" in calls[0]
    assert "renameat2(" in calls[-1]


@pytest.mark.parametrize("command", ["submit", "check", "publish --store store", "conf", "store gc"])
def test_an_unknown_flag_is_an_error_with_a_suggestion(command):
    said = envship(*command.split(), "--quiett", write("job.py"), status=2).stderr
    assert "did you mean `--quiet`" in said
