"""Build once, promote, roll back."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

import kit
import projects
import releases
from kit import ROOT, envship, envship_json, result_of, run, write
from releases import publish, seen_by


@pytest.fixture
def store(tmp_path):
    return ["--store", tmp_path / "store"]


def tagged(store, tag="daily:prod"):
    return next(one["release"] for one in envship_json("release list", *store)["releases"] if tag in one["tags"])


def test_a_release_runs_with_no_checkout_and_no_cache_and_rolls_back(store):
    first, second = (publish(version, *store, "--tag", "daily:prod") for version in (1, 2))
    assert (second["commit"], second["clean"]) == (projects.git("shop", "rev-parse", "HEAD").strip(), True)
    kit.remove("shop", "wheels")
    folder, env = releases.elsewhere()
    write("checkout/shop/__init__.py", "raise SystemExit('not the release')\n")
    options = {"cwd": folder, "env": {**env, **kit.spark("4.1.2"), "PYTHONPATH": Path("checkout").absolute()}}
    on_cluster = ["--master", "local-cluster[1,1,1024]"]
    output = envship("submit", *store, *on_cluster, "--release", "daily:prod", "--", "--day", "1", **options).stdout
    assert result_of(output) == seen_by(2, "--day", "1")
    assert envship("release", "rollback", *store, "daily:prod").stdout.strip() == first["uri"]
    assert result_of(envship("submit", *store, "--release", "daily:prod", **options).stdout) == seen_by(1)
    assert [path.name for path in folder.iterdir()] == [".git"]
    assert not list(Path(os.environ["XDG_STATE_HOME"]).glob("envship/work/*/shop/rules.py"))


def test_printed_settings_run_a_release_from_any_folder(store):
    uri = publish(1, *store)["uri"]
    kit.remove("shop")
    write("conf/region.txt", "a stranger's")
    variables = {**kit.spark("4.1.2"), "XDG_STATE_HOME": Path("state").absolute()}
    words = shlex.split(envship("conf", "--release", uri, "--", "x", env=variables).stdout)
    assert result_of(run(variables["SPARK_HOME"] / "bin/spark-submit", *words, env=variables).stdout) == seen_by(1, "x")
    assert envship_json("conf", "--for", "livy", *store, "--release", uri)["file"].endswith("/envship-daily.py")


def test_the_same_input_has_one_address_and_an_edit_is_on_record(store, tmp_path):
    first = publish(1, *store)
    shutil.copytree("shop", "copy")
    again = envship_json("publish", *store, "jobs/daily.py", cwd="copy", env={"USER": "someone-else"})
    assert (again["uri"], again["uploaded"]) == (first["uri"], 0)
    write("shop/shop/rules.py", "VERSION = 'edited'\n")
    edited = envship_json("publish", *store, "jobs/daily.py", cwd="shop")
    assert (edited["commit"], edited["clean"]) == (first["commit"], False)
    rows = envship("release", "list", *store).stdout.splitlines()
    assert len(rows) == 3
    assert sum(f"{first['commit'][:7]}+changes" in row for row in rows) == 1


def test_promoting_into_another_store_copies_only_what_is_missing(store, tmp_path):
    production = ["--store", tmp_path / "production"]
    copied = []
    for version in (1, 2):
        release = publish(version, *store, "--tag", "daily:staging")["release"]
        copied.append(envship_json("release tag", *store, "--to-store", production[1], "daily:staging", "daily:prod"))
        assert tagged(production) == release
    assert copied[0]["uploaded"] > 10
    assert copied[1]["uploaded"] == 2
    kit.remove("store")
    folder, env = releases.elsewhere()
    envship("pack", "--env", copied[1]["uri"], "--format", "exe", "-o", "python", cwd=folder, env=env)
    assert run(folder / "python", "-c", "import alpha; print(alpha.VERSION)").stdout == "2.0\n"


def test_rollbacks_go_back_one_by_one_and_the_history_keeps_every_move(store):
    ids = [publish(version, *store, "--tag", "daily:prod")["release"] for version in (1, 2, 3)]
    assert [envship_json("release rollback", *store, "daily:prod")["release"] for _ in range(2)] == [ids[1], ids[0]]
    assert "no earlier release" in envship("release", "rollback", *store, "daily:prod", status=1).stderr
    envship("release", "untag", *store, "daily:prod")
    history = envship_json("release history", *store, "daily:prod")["history"]
    assert [move["action"] for move in history] == ["untag", "rollback", "rollback", "tag", "tag", "tag"]
    assert "has no tag daily:prod" in envship("submit", *store, "--release", "daily:prod", status=1).stderr


def test_people_who_move_a_tag_at_once_leave_one_winner_and_a_whole_history(store):
    releases.check_race_for_a_tag(store[1])


def test_of_two_moves_with_one_number_every_reader_takes_the_same(store):
    ids = [publish(version, *store, "--tag", "daily:prod")["release"] for version in (1, 2, 3)]
    _, second, third = sorted(Path("store/tags/daily/prod").iterdir())
    second.rename(second.with_name(f"0000000002-ffffffff{second.name[19:]}"))
    third.rename(third.with_name(f"0000000002-00000000{third.name[19:]}"))
    assert tagged(store) == ids[1]
    history = envship_json("release history", *store, "daily:prod")["history"]
    assert [move["release"] for move in history if move["overtaken"]] == [ids[2]]
    assert envship_json("release rollback", *store, "daily:prod")["release"] == ids[0]


def test_gc_keeps_a_tagged_release_and_the_one_before_it(store):
    ids = [publish(version, *store, "--tag", "daily:prod")["release"] for version in (1, 2, 3)]
    publish(4, *store)
    envship("store", "gc", "store", "--older-than", "0s")
    assert {one["release"] for one in envship_json("release list", *store)["releases"]} == set(ids[1:])
    uri = envship_json("release rollback", *store, "daily:prod")["uri"]
    folder, env = releases.elsewhere()
    envship("pack", "--env", uri, "--format", "exe", "-o", "python", cwd=folder, env=env)
    assert run(folder / "python", "-c", "import alpha; print(alpha.VERSION)").stdout == "2.0\n"


def test_find_diff_inspect_and_image_take_releases(store):
    first, second = (publish(version, *store, "--tag", "daily:prod")["release"] for version in (1, 2))

    def found(requirement):
        return {one["release"] for one in envship_json("release find", *store, requirement)["releases"]}

    assert [found(line) for line in ("alpha<2", "Alpha", "alpha~=2.0", "absent")] == [
        {first},
        {first, second},
        {second},
        set(),
    ]
    changes = envship_json("diff", *store, first, "daily:prod")
    assert changes["changes"] == [{"name": "alpha", "from": "1.0", "to": "2.0"}]
    assert changes["files"] == dict.fromkeys(["conf/region.txt", "requirements.txt", "shop/rules.py"], "changed")
    assert "shop/rules.py" in envship("inspect", *store, "daily:prod").stdout
    envship("image", *store, "--release", first, "--base", "scratch", "--no-check", "-t", "oci:image:1")
    blobs = [blob for blob in Path("image/blobs/sha256").iterdir() if blob.stat().st_size < 100_000]
    rules = [run("tar", "-xOf", blob, "--wildcards", "*shop/rules.py", status=None).stdout for blob in blobs]
    assert "VERSION = 1\n" in rules


def test_an_old_uri_as_the_environment_says_that_the_code_is_todays(store):
    uri = publish(1, *store)["uri"]
    submit = ["submit", "--dry-run", "--env", uri, "jobs/daily.py"]
    assert "other code" not in envship(*submit, cwd="shop").stderr
    write("shop/shop/rules.py", "VERSION = 'edited'\n")
    assert "--env holds other code" in envship(*submit, cwd="shop").stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--release", "daily:prod", "job.py"], "has its own job"),
        (["--with", "six", "--release", "daily:prod"], "--with is for a build"),
        (["--release", "daily:prd"], "did you mean `daily:prod`"),
        (["--release", "../daily"], "is not a release"),
        (["--release", "daily:prod", "./job.py.txt"], "is a path on this machine"),
        (["--server", "http://127.0.0.1:1", "--release", "daily:prod"], "cannot be given a release"),
    ],
)
def test_what_would_change_a_release_is_refused(store, words, cause):
    publish(1, *store, "--tag", "daily:prod")
    write("job.py.txt")
    assert cause in envship("submit", *store, *words, status=1).stderr


def test_a_store_of_the_released_version_lists_runs_and_collects(system_python):
    """tests/samples/store is what `envship publish` at commit efd4c53 made of a prefix whose Python only starts the system's."""
    shutil.copytree(ROOT / "tests/samples/store", "store")
    [manifest] = Path("store/envs").absolute().iterdir()
    assert len(envship_json("store ls", "store")["environments"]) == 1
    assert envship_json("release list", "--store", "store") == {"releases": []}
    envship("store", "gc", "store", "--older-than", "0s", "--keep", f"file://{manifest}")
    envship("pack", "--env", f"file://{manifest}", "--no-check", "--format", "exe", "-o", "python")
    assert run("./python", "-c", "import sample; print(sample.WORD)").stdout == "released\n"
    envship("store", "gc", "store", "--older-than", "0s")
    assert not [*Path("store").glob("layers/*"), *Path("store").glob("envs/*")]


def test_the_example_workflow_builds_tests_publishes_and_promotes(tmp_path):
    shutil.copytree(ROOT / "examples/ci", "ci")
    envship("lock", "--env", "requirements.txt", cwd="ci")
    commit = projects.commit("ci")
    workflow = Path("ci/.github/workflows/release.yml").read_text()
    steps = re.findall(r"^ +run: (envship .*)$", workflow, re.MULTILINE)
    assert len(steps) == 4
    stores = {"STAGING": tmp_path / "staging", "PRODUCTION": tmp_path / "production"}
    env = {**stores, "PATH": f"{kit.ENVSHIP.parent}:{os.environ['PATH']}"}
    output = run("bash", "-ec", "\n".join(steps), cwd="ci", env=env).stdout
    assert "1 passed" in output
    assert "gross: [119.0, 238.0]" in output
    [release] = envship_json("release list", "--store", "production")["releases"]
    assert (release["tags"], release["commit"], release["clean"]) == (["daily:prod"], commit, True)
