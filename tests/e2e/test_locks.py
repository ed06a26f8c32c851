"""Locks, and when versions change."""

import json
import os
import shutil
from pathlib import Path

import pytest

import projects
from kit import PROJECT, UV, envship, evaluate, installed, make_wheel, run, sha256, write

pytestmark = pytest.mark.usefixtures("wheels")


def test_versions_change_only_when_asked(wheels):
    write("requirements.txt", "alpha\n")
    assert installed() == {"alpha": "2.0"}
    make_wheel(wheels, "alpha", "3.0")
    assert installed() == {"alpha": "2.0"}
    assert installed("--with", "beta") == {"alpha": "2.0", "beta": "1.0"}
    assert installed("--upgrade") == {"alpha": "3.0"}
    assert installed() == {"alpha": "3.0"}


def test_uv_lock_is_obeyed(wheels):
    write("pyproject.toml", PROJECT)
    run(UV, "lock", "--no-index", "--find-links", wheels, "--resolution", "lowest", "--python", shutil.which("python"))
    assert installed() == {"alpha": "1.0"}
    assert installed("--extra", "fast", "--group", "dev") == {"alpha": "1.0", "beta": "1.0", "gamma": "1.0"}
    write("pyproject.toml", PROJECT.replace('"alpha<2"', '"alpha<2", "beta"'))
    assert installed() == {"alpha": "1.0", "beta": "1.0"}


def test_poetry_and_its_lock(wheels):
    write(
        "pyproject.toml",
        """
        [tool.poetry]
        name = "app"
        dependencies = { python = "^3.10", alpha = "^1.0", beta = { version = "*", optional = true } }
        extras.fast = ["beta"]
        group.dev.dependencies.gamma = "1.0"
        [build-system]
        requires = ["poetry-core"]
        """,
    )
    assert installed("--extra", "fast", "--group", "dev") == {"alpha": "1.5", "beta": "1.0", "gamma": "1.0"}
    lock = '[[package]]\nname = "alpha"\nversion = "1.0"\nfiles = [{{ file = "a.whl", hash = "sha256:{}" }}]\n'
    write("poetry.lock", lock.format(sha256(wheels / "alpha-1.0-py3-none-any.whl")))
    assert installed() == {"alpha": "1.0"}
    assert "asks for gamma" in envship("inspect", "--locked", "--group", "dev", status=1).stderr
    write("poetry.lock", lock.format("0" * 64))
    assert "no file of alpha" in envship("inspect", status=1).stderr


def test_pipfile_lock(wheels):
    write("Pipfile", '[packages]\nalpha = "*"\n')
    pin = {"version": "==1.0", "hashes": [f"sha256:{sha256(wheels / 'alpha-1.0-py3-none-any.whl')}"]}
    write(
        "Pipfile.lock",
        json.dumps(
            {
                "_meta": {"requires": {"python_version": "3.12"}},
                "default": {"alpha": pin},
                "develop": {"beta": {"version": "==1.0"}},
            }
        ),
    )
    assert installed() == {"alpha": "1.0"}
    assert installed("--group", "dev") == {"alpha": "1.0", "beta": "1.0"}
    write("Pipfile", '[packages]\nalpha = "*"\ngamma = { version = "*" }\n')
    assert installed() == {"alpha": "1.0", "gamma": "1.0"}


def test_lock_is_read_back_and_its_hashes_are_verified(wheels):
    write("requirements.txt", "alpha[more]\n")
    envship("lock")
    make_wheel(wheels, "alpha", "3.0")
    assert installed("pylock.toml") == {"alpha": "2.0", "beta": "1.0"}
    lock = Path("pylock.toml").read_text()
    write("pylock.toml", lock.replace(sha256(wheels / "beta-1.0-py3-none-any.whl"), "0" * 64))
    assert "ash mismatch" in envship("inspect", "pylock.toml", status=1).stderr


@pytest.mark.parametrize("name", ["requirements.txt", "pyproject.toml"])
def test_a_lock_holds_in_a_clone_until_its_file_asks_for_more(name, wheels, tmp_path):
    def ask(*lines):
        project = f'[project]\nname = "app"\nversion = "1"\ndependencies = {json.dumps(lines)}\n'
        write(name, project if name.endswith("toml") else "\n".join(lines))

    ask("alpha>=1")
    assert "--env" not in envship("lock", "--with", "alpha==1.5").stderr
    shutil.copytree(tmp_path, clone := tmp_path / "clone")
    os.chdir(clone)
    assert installed() == {"alpha": "1.5"}
    assert "warning" not in envship("inspect").stderr
    ask("alpha[more]>=1")
    assert installed() == {"alpha": "1.5", "beta": "1.0"}
    ask("alpha==1.0")
    assert installed() == {"alpha": "1.0"}
    assert "asks for alpha==1.0, which pylock.toml does not have" in envship("inspect").stderr
    ask("alpha", "gamma")
    assert installed("pylock.toml") == {"alpha": "1.5"}
    envship("lock")
    assert installed("pylock.toml") == {"alpha": "1.5", "gamma": "1.0"}


def test_a_lock_that_will_not_be_found_says_how_to_use_it():
    write("job.py", '# /// script\n# dependencies = ["beta"]\n# ///\n')
    assert "pass --env pylock.toml" in envship("lock", "job.py").stderr


def test_one_projects_old_versions_do_not_reach_another():
    assert installed(write("old/requirements.txt", "alpha==1.0\n")) == {"alpha": "1.0"}
    assert installed(write("old/requirements.txt", "alpha\n")) == {"alpha": "1.0"}
    assert installed(write("new/requirements.txt", "alpha\n")) == {"alpha": "2.0"}


def test_an_upgrade_keeps_an_interpreter_that_is_the_newest(work):
    envship("inspect", "--upgrade")
    prefixes = set(work.glob("cache/items/conda-*"))
    envship("inspect", "--upgrade")
    assert set(work.glob("cache/items/conda-*")) == prefixes


def test_a_scripts_lock_is_not_the_projects_and_pack_keeps_a_locked_projects_pyspark(wheels):
    make_wheel(wheels, "pyspark", "0.1")
    write("pyproject.toml", PROJECT.replace('"alpha<2"', '"alpha", "pyspark"'))
    envship("lock", write("job.py", '# /// script\n# dependencies = ["alpha", "beta"]\n# ///\n'))
    assert installed() == {"alpha": "2.0", "pyspark": "0.1"}
    envship("lock", "--with", "alpha==1.0")
    assert installed() == {"alpha": "1.0", "pyspark": "0.1"}


def test_a_lock_that_is_behind_keeps_its_commits_and_an_override_is_not_behind(wheels, online):
    def commit(value):
        write("library/library.py", f"X = {value}\n")
        run("git", "-C", "library", "add", ".")
        run("git", "-C", "library", "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-qm", "change")

    write("library/setup.py", "from setuptools import setup\nsetup(name='library', version='1')\n")
    run("git", "init", "-q", "library")
    commit(1)
    project = PROJECT.replace('"alpha<2"', f'"six<1.16", "library @ git+file://{Path("library").absolute()}"')
    project = project.replace("beta", "idna").replace("gamma", "iniconfig")
    write("pyproject.toml", project + '[tool.uv]\noverride-dependencies = ["six==1.16.0"]\n')
    run(UV, "lock", "--python", shutil.which("python"))
    commit(2)
    assert "warning" not in envship("inspect").stderr
    write("pyproject.toml", project.replace('"idna"', '"idna", "tomli"'))
    assert evaluate("import library, tomli; print(library.X)", "--extra", "fast") == "1"


def test_a_changed_constraint_is_obeyed_over_a_lock():
    write("requirements.txt", f"-c {write('limits.txt', 'alpha<2')}\nalpha\n")
    envship("lock")
    write("limits.txt", "alpha>=2\n")
    assert installed() == {"alpha": "2.0"}


@pytest.mark.parametrize(
    ("locked", "line", "is_met"),
    [
        ("1.0.post1", "delta==1.0.post2", False),
        ("1.0rc1", "delta==1.0", False),
        ("1.0+cpu", "delta==1.0+gpu", False),
        ("1.0+cpu", "delta==1.0", True),
        ("1.0", "Delta (==1.0.0)", True),
        ("1.0", "delta\nbeta; sys_platform == 'linux'", False),
        ("1.0", "delta\nbeta; sys_platform == 'win32'", True),
        ("1.0", "delta>1; python_version < '3'\ndelta", True),
        ("1.0", "./wheels/delta-1.0.post2-py3-none-any.whl", False),
    ],
)
def test_a_lock_is_judged_by_the_standards(locked, line, is_met, wheels):
    for version in ("1.0", "1.0rc1", "1.0.post1", "1.0.post2", "1.0+cpu", "1.0+gpu"):
        make_wheel(wheels, "delta", version)
    write("requirements.txt", f"delta==={locked}\n")
    envship("lock")
    write("requirements.txt", line)
    assert ("warning" not in envship("inspect").stderr) == is_met
    envship("inspect", "--locked", status=0 if is_met else 1)


def test_locked_refuses_a_lock_that_is_missing_or_behind_and_changes_nothing():
    write("requirements.txt", "alpha\nbeta\n")
    assert "there is none for requirements.txt" in envship("inspect", "--locked", status=1).stderr
    envship("lock")
    assert installed("--locked") == {"alpha": "2.0", "beta": "1.0"}
    assert (
        "need pandas"
        in envship(
            "check", "--locked", write("job.py", "from pyspark.sql.functions import pandas_udf"), status=1
        ).stderr
    )
    lock = Path("pylock.toml").read_text()
    write("requirements.txt", "alpha\n")
    for command in (["lock"], ["inspect", "pylock.toml"], ["submit", "--dry-run"]):
        job = [write("plain.py")] if command[0] == "submit" else []
        assert "no longer asks for beta" in envship(*command, "--locked", *job, status=1).stderr
    assert Path("pylock.toml").read_text() == lock
    assert installed() == {"alpha": "2.0"}


@pytest.mark.parametrize("tool", ["envship", "uv"])
def test_a_lock_is_behind_another_git_revision(tool):
    library = projects.make_project("library", "library")
    for number in (1, 2):
        write("library/code/x.py", f"X = {number}\n")
        last = projects.commit(library, f"v{number}")

    def ask(revision):
        address = f'library = {{ git = "file://{library}", rev = "{revision}" }}'
        write(
            "pyproject.toml",
            f'[project]\nname = "app"\nversion = "1"\ndependencies = ["library"]\n[tool.uv.sources]\n{address}',
        )

    ask("v2")
    envship("lock") if tool == "envship" else run(UV, "lock", "--no-index", "--python", shutil.which("python"))
    for same in ("v2", last[:9]):
        ask(same)
        envship("inspect", "--locked")
    ask("v1")
    envship("inspect", "--locked", status=1)
    assert evaluate("import library; print(library.X)") == "1"


def test_a_lock_is_behind_the_new_needs_of_a_folder():
    projects.make_project("lib", "mine", ["alpha==1.0"], dynamic=["dependencies"])
    write("requirements.txt", "./lib\n")
    envship("lock")
    envship("inspect", "--locked")
    write("lib/.needs", "alpha==1.5")
    envship("inspect", "--locked", status=1)
    assert installed() == {"mine": "1.0", "alpha": "1.5"}


def test_a_workspaces_lock_governs_its_members(wheels, monkeypatch):
    write("pyproject.toml", '[tool.uv.workspace]\nmembers = ["parts/*"]\n[tool.uv.sources]\ncommon.workspace = true\n')
    projects.make_project("parts/etl", "etl", ["common"])
    projects.make_project("parts/common", "common", ["alpha>=1"])
    projects.make_project("parts/other", "other", ["gamma"])
    run(UV, "lock", "--no-index", "--find-links", wheels, "--resolution", "lowest", "--python", shutil.which("python"))
    monkeypatch.chdir("parts/etl")
    assert installed("--locked") == {"etl": "1.0", "common": "1.0", "alpha": "1.0"}
    projects.make_project(".", "etl", ["common", "beta"])
    assert installed() == {"etl": "1.0", "common": "1.0", "alpha": "1.0", "beta": "1.0"}
    projects.make_project(".", "etl", ["beta"])
    assert installed() == {"etl": "1.0", "beta": "1.0"}


UV_PROJECT = """
[project]
name = "app"
version = "1"
requires-python = ">=3.10"
dependencies = ["alpha", "gamma"]
optional-dependencies = { all = ["app[fast]"], fast = ["beta"] }
[tool.uv]
sources.gamma.path = "lib"
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("[tool.uv]", '[tool.uv]\noverride-dependencies = ["alpha==1.0"]', {"alpha": "1.0"}),
        ('["beta"]', '["beta", "alpha<2"]', {"alpha": "1.5"}),
        ('sources.gamma.path = "lib"', "", {"gamma": "1.0"}),
        (">=3.10", "==3.9.*", {}),
    ],
)
def test_an_edit_that_a_uv_lock_does_not_meet(old, new, expected, wheels):
    write(
        "lib/pyproject.toml",
        Path(projects.make_project("lib", "gamma") / "pyproject.toml").read_text().replace("1.0", "7"),
    )
    write("pyproject.toml", UV_PROJECT)
    run(UV, "lock", "--no-index", "--find-links", wheels)
    locked = installed("--locked", "--extra", "all")
    write("pyproject.toml", UV_PROJECT.replace(old, new))
    envship("inspect", "--locked", "--extra", "all", status=1)
    if expected:
        assert installed("--extra", "all") == locked | expected


def test_a_group_that_was_added_after_locking_is_resolved(wheels):
    write("pyproject.toml", PROJECT)
    run(UV, "lock", "--no-index", "--find-links", wheels)
    write("pyproject.toml", PROJECT + 'lint = ["beta"]\n')
    assert installed("--group", "lint") == {"alpha": "1.5", "beta": "1.0"}


def test_a_lock_is_behind_a_built_project_that_needs_less():
    projects.make_project(".", "app", ["alpha", "beta"], dynamic=["dependencies"])
    envship("lock")
    write(".needs", "alpha")
    assert installed() == {"app": "1.0", "alpha": "2.0"}


def test_poetrys_lock_may_have_any_choice_of_a_version():
    write("pyproject.toml", '[tool.poetry.dependencies]\nalpha = "^1.0 || ^2.0"\n')
    write("poetry.lock", '[[package]]\nname = "alpha"\nversion = "1.0"\n')
    assert installed("--locked") == {"alpha": "1.0"}
