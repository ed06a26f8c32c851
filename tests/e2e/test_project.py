"""Which of a project's files travel, and what is said of the others. tests/clusters runs whole projects on YARN."""

import json
import os
import random
import shutil
import textwrap
from pathlib import Path

import pytest

import kit
import projects
from kit import envship, envship_json, make_wheel, run, write
from projects import PRIVATE_KEY, git, repository


def listed(*arguments, **options):
    return envship_json("inspect", *arguments, **options)["project"]


def shipped(*arguments, **options):
    """The files that a node gets, read from the layer itself."""
    out = Path("out").absolute()
    envship("pack", *arguments, "--format", "bundle", "-o", out, **options)
    top = Path(run(out / "python", "-c", "import os; print(os.environ['ENVSHIP_PROJECT'])").stdout.strip())
    return {name for name in kit.tree_digest(top) if not name.startswith(".envship") and "__pycache__" not in name}


def warnings(*arguments, **options):
    found = envship_json("check", *arguments, **options)["findings"]
    return {finding["file"]: f"{finding['message']}; {finding['fix']}" for finding in found}


def test_credentials_keys_and_large_data_stay_behind_and_each_has_its_reason():
    tracked = {
        "requirements.txt": "",
        ".gitignore": "ignored.json\nvault/\n",
        "jobs/etl.py": "import shop, vault.used",
        "shop/__init__.py": "",
        "shop/model.bin": b"0" * 11_000_000,
        "conf/ca.pem": "-----BEGIN CERTIFICATE-----\n",
        "conf/truststore.jks": b"\xfe\xed",
        "conf/account.json": json.dumps({"private_key": PRIVATE_KEY}),
        "conf/login.KEYTAB": b"\5\2",
        "keys/id_ed25519": PRIVATE_KEY,
        "data/big.csv": b"0" * 50_000_000,
        "explore.ipynb": "{}",
        "py312/pyvenv.cfg": "",
        "py312/lib/x.py": "",
        "deleted.txt": "",
    }
    others = {"credentials.json": "", "ignored.json": "", "shop/token.txt": "", "new.py": "", "vault/other.py": ""}
    folder = repository("p", tracked, others | {"vault/used.py": "", "vault/aws.json": ""})
    (folder / "deleted.txt").unlink()
    travelling = {
        "requirements.txt",
        "jobs/etl.py",
        "shop/__init__.py",
        "shop/model.bin",
        "conf/ca.pem",
        "conf/truststore.jks",
        "new.py",
        "vault/used.py",
    }
    assert shipped("jobs/etl.py", cwd=folder) == travelling
    project = listed("jobs/etl.py", cwd=folder)
    assert set(project["travels"]) == travelling
    assert project["stays"] == {
        ".gitignore": "it is hidden",
        "conf/account.json": "it holds a private key",
        "conf/login.KEYTAB": "it holds a private key",
        "credentials.json": "git does not track it",
        "data/big.csv": "it has more than 10 MB, and is in no package",
        "explore.ipynb": "it is a notebook",
        "ignored.json": "git ignores it",
        "keys/id_ed25519": "it holds a private key",
        "py312/": "it is part of an installed environment or a cache",
        "vault/aws.json": "git ignores it",
        "vault/other.py": "git ignores it",
        "shop/token.txt": "git does not track it",
    }


def test_a_file_that_becomes_a_key_stops_travelling():
    folder = repository("p", {"job.py": "", "conf.txt": "x" * len(PRIVATE_KEY)})
    assert "conf.txt" in listed("job.py", cwd=folder)["travels"]
    write(folder / "conf.txt", PRIVATE_KEY)
    assert "conf.txt" in listed("job.py", cwd=folder)["stays"]


FILES = ["requirements.txt", "jobs/etl.py", "jobs/a.csv", "data/a.csv", "data/small/b.csv", "tests/test_it.py"]


@pytest.mark.parametrize(
    ("typed_in", "flags", "gone", "added"),
    [
        (".", "--exclude *.csv", "jobs/a.csv data/a.csv data/small/b.csv", ""),
        (".", "--exclude tests/ --exclude ./data/small", "tests/test_it.py data/small/b.csv", ""),
        ("jobs", "--exclude ../data --include ../data/small", "data/a.csv", ""),
        ("jobs", "--exclude data/small --include extra", "data/small/b.csv", "extra/x.txt extra/big.bin"),
        (".", "--include extra/* --exclude extra/x.txt", "", "extra/big.bin"),
        (".", "--include extra/key.pem --include .env", "", "extra/key.pem .env"),
        (".", "--include .env --exclude .env", "", ""),
    ],
)
def test_include_and_exclude_take_any_path_in_the_project(typed_in, flags, gone, added):
    others = {
        "extra/x.txt": "",
        "extra/big.bin": b"0" * 10_000_001,
        "extra/key.pem": PRIVATE_KEY,
        "extra/.hidden": "",
        ".env": "",
    }
    folder = repository("p", dict.fromkeys(FILES, ""), others)
    project = listed(folder / "jobs/etl.py", *flags.split(), cwd=folder / typed_in)
    assert set(project["travels"]) == set(FILES) - set(gone.split()) | set(added.split())


def test_an_exclusion_that_matches_nothing_is_pointed_out():
    folder = repository("p", dict.fromkeys(FILES, ""))
    said = envship(
        "check", "jobs/etl.py", *(f"--exclude={name}" for name in ("tset", "data/smal", "small", "*.bin")), cwd=folder
    ).stderr
    assert [line.split()[2] for line in said.splitlines() if line.startswith("warning")] == ["data/smal", "tset"]


def test_a_function_that_asks_for_an_extra_does_not_stop_a_job_but_a_module_that_does_would():
    guarded = "try:\n    import absent\nexcept ImportError:\n    raise ImportError('install the extra')\n"
    write("job.py", f"def export():\n{textwrap.indent(guarded, '    ')}")
    assert warnings("job.py") == {}
    write("job.py", guarded)
    assert list(warnings("job.py", status=1)) == ["job.py:2"]


def test_a_profile_saved_on_windows_can_exclude():
    folder = repository(
        "p", dict.fromkeys(FILES, ""), {"envship.toml": '\ufeff# Ours\r\nexclude = ["data", "tests"]\r\n'.encode()}
    )
    assert set(listed("jobs/etl.py", cwd=folder)["travels"]) == {"requirements.txt", "jobs/etl.py", "jobs/a.csv"}


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--exclude shop job.py", "--exclude leaves behind shop/__init__.py, which job.py:1 imports"),
        ("--exclude *.py job.py", "--exclude leaves behind job.py, which is the job"),
        ("--include absent job.py", "--include absent matches nothing"),
        ("--include /etc/passwd job.py", "is not inside the project"),
        ("--exclude /etc/passwd job.py", "is not inside the project"),
        ("-m shop/cli.py", "write it as -m shop.cli"),
        ("-m absent", "-m absent imports absent, which nothing provides"),
        ("-m shop.clii", "did you mean `cli` for `clii`?"),
        ("--entry-point absent", "is a console script neither of the project nor of its packages"),
        ("job.py -m shop", "the job is named twice"),
    ],
)
def test_what_cannot_be_honoured_is_refused(words, said):
    folder = repository("p", {"job.py": "import shop", "shop/__init__.py": "", "shop/cli.py": ""})
    assert said in envship("publish", "--store", "../store", *words.split(), cwd=folder, status=1).stderr


def test_a_link_travels_only_where_git_tracks_what_it_leads_to(tmp_path):
    links = {
        "app/base.yaml": "../shared/base.yaml",
        "app/sql": "../shared/sql",
        "app/env": "../.env",
        "app/new": "../shared/new.txt",
        "app/self": ".",
        "app/aws": write("home/aws"),
        "app/gone": "nowhere",
    }
    files = {"app/requirements.txt": "", "app/job.py": "", "shared/base.yaml": "", "shared/sql/a.sql": "", ".env": ""}
    folder = repository(
        "p",
        files | {name: Path(target) for name, target in links.items()},
        {"shared/new.txt": "", "shared/sql/dump": ""},
    )
    assert shipped("job.py", cwd=folder / "app") == {
        "requirements.txt",
        "job.py",
        "base.yaml",
        "sql/a.sql",
        "self/requirements.txt",
        "self/job.py",
    }


def test_submodules_worktrees_odd_names_and_another_users_checkout():
    repository("library", {"rules.json": ""})
    folder = repository("p", {"job.py": "", "a b/ü\n.txt": "", "-x[1].sql": ""})
    git(folder, "-c", "protocol.file.allow=always", "submodule", "add", "../library")
    git(folder, "commit", "-qm", "library")
    git(folder, "worktree", "add", "../other")
    assert shipped("job.py", cwd="other") == {"job.py", "a b/ü\n.txt", "-x[1].sql"}
    if os.geteuid() == 0:
        run("chown", "-R", "nobody", folder)
    assert "library/rules.json" in shipped("job.py", cwd=folder)


def test_a_repository_is_not_shipped_by_guesswork_when_git_is_missing():
    folder = repository("p", {"job.py": ""})
    envship("check", "job.py", cwd=folder)
    assert "install git" in envship("check", "job.py", cwd=folder, env={"PATH": "/nowhere"}, status=1).stderr


@pytest.mark.parametrize("call", ["f'jobs.{name}'", "'jobs.' + name", "'jobs.%s' % name", "'jobs.{}'.format(name)"])
def test_outside_git_a_job_that_is_chosen_by_name_is_followed(call):
    write("main.py", f"import importlib\nimportlib.import_module({call})\n")
    write("jobs/a.py", "from shared import x\nfrom . import b\n")
    for name in ("jobs/b.py", "shared/x.py", "unused/y.py"):
        write(name)
    assert set(listed("main.py")["travels"]) == {"main.py", "jobs/a.py", "jobs/b.py", "shared/x.py"}


@pytest.mark.parametrize(
    ("code", "travelling"),
    [
        ("importlib.import_module(f'.{name}', 'plugins')", {"plugins/a.py"}),
        ("importlib.import_module('.a', package='plugins')", {"plugins/a.py"}),
        ("importlib.import_module(f'.{name}', __package__), importlib.import_module(f'plugins_{name}')", set()),
        ("import secrets", set()),
        (f"columns = {'t.column,' * 28 + 'x.y.z'!r}; open('circle/file.txt')", set()),
    ],
)
def test_nothing_travels_that_python_would_not_import(code, travelling):
    for name in ("requirements.txt", "plugins/a.py", "p/b.py", "secrets.py", "jobs/credentials.json"):
        write(name)
    Path("circle").symlink_to("circle")
    write("jobs/etl.py", f"import importlib\n{code}\n")
    assert set(listed("jobs/etl.py")["travels"]) == {"jobs/etl.py", *travelling}
    assert warnings("jobs/etl.py") == {}


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("sys.path.insert(0, 'v1')\nsys.path.insert(0, 'v2')", "v2 v2"),
        ("if 'v1' not in sys.path:\n    sys.path.insert(0, 'v1')", "v1 v1"),
        ("if sys.flags.debug:\n    sys.path.insert(0, 'v1')", "v1 standard"),
        ("def for_tests():\n    sys.path.insert(0, 'v2')", "v2 standard"),
    ],
)
def test_a_task_has_the_path_that_the_job_makes_and_no_stub_hides_a_module(code, expected):
    files = {f"{folder}/{name}.py": f"WHERE = {folder!r}" for folder in ("v1", "v2") for name in ("model", "csv")}
    envship(
        "pack",
        "job.py",
        "--format",
        "exe",
        "-o",
        "../python",
        cwd=repository("p", files | {"job.py": f"import sys\n{code}\n"}),
    )
    assert (
        run("./python", "-c", "import csv, model; print(model.WHERE, getattr(csv, 'WHERE', 'standard'))").stdout.strip()
        == expected
    )


def test_no_side_door_lets_out_what_should_stay():
    links = {"conf/db.yaml": Path("../private/db.yaml"), "conf/certificate": Path("../login.p12")}
    folder = repository(
        "p", {"job.py": "", "private/db.yaml": "", "login.p12": "", "a.json": "", **links}, {"credentials.json": ""}
    )
    assert shipped("job.py", "--exclude", "private", "--exclude", "*.json", "--include", "*.json", cwd=folder) == {
        "job.py",
        "a.json",
    }
    write(folder / "conf/account.json", PRIVATE_KEY)
    assert "conf/account.json" in listed("job.py", "--include", "conf/*.json", cwd=folder)["stays"]
    home = repository("home", {"requirements.txt": ""}, {"work/job.py": "", "other/private.py": ""})
    assert set(listed("work/job.py", cwd=home, env={"HOME": home})["travels"]) == {"requirements.txt", "work/job.py"}


def test_a_local_master_in_somebody_elses_container_leaves_the_checkout_alone():
    files, _, words, expected = projects.SHAPES["a module"]
    folder = repository("p", files)
    assert kit.result_of(envship("submit", *words, cwd=folder, env={"NM_HOST": "node"}).stdout)["task"] == expected
    assert not list(folder.glob(".envship*"))


def test_an_import_that_an_edit_adds_or_a_new_file_satisfies_is_seen():
    write("job.py", "import first")
    write("first.py", "import later")
    assert "imports later" in envship("check", "job.py", status=1).stdout
    write("later.py")
    write("third.py")
    assert set(listed("job.py")["travels"]) == {"job.py", "first.py", "later.py"}
    write("first.py", "import third")
    assert set(listed("job.py")["travels"]) == {"job.py", "first.py", "third.py"}


def test_k40_check_reports_a_path_whose_file_stays_behind():
    script = """
        import os
        from pathlib import Path
        def work(spark, frame, name):
            open("conf/prod.yaml"), open("conf/local.yaml")
            Path(__file__).parents[1] / "data" / "big.csv"
            os.path.join(os.path.dirname(__file__), "..", "keys", f"{name}.pem")
            spark.read.csv("../outside.csv")
            open("report.txt", "w"), frame.write.mode("overwrite").parquet("out/table"), frame.select("data"), "absent.txt"
        """
    write("outside.csv")
    tracked = {
        "requirements.txt": "",
        "jobs/etl.py": script,
        "conf/prod.yaml": "",
        "data/big.csv": b"0" * 10_000_001,
        "keys/a.pem": PRIVATE_KEY,
    }
    folder = repository("p", tracked, {"conf/local.yaml": "", "report.txt": "", "out/table/part": ""})
    found = warnings("jobs/etl.py", cwd=folder)
    assert list(found) == [f"jobs/etl.py:{line}" for line in (4, 5, 6, 7)]
    assert (
        found["jobs/etl.py:4"]
        == "names conf/local.yaml, which stays behind: git does not track it; `git add` it, or pass --include conf/local.yaml"
    )
    assert "outside the project" in found["jobs/etl.py:7"]
    advice = [word for text in list(found.values())[:3] for word in text.split()[-2:]]
    assert list(warnings("jobs/etl.py", *advice, cwd=folder)) == ["jobs/etl.py:7"]
    assert "stays behind" in envship("submit", "--dry-run", "--master", "yarn", "jobs/etl.py", cwd=folder).stderr
    assert "stays behind" not in envship("submit", "--dry-run", "jobs/etl.py", cwd=folder).stderr


def test_a_name_of_the_projects_is_never_offered_for_installing():
    folder = repository("p", {"requirements.txt": "", "job.py": "import utils\n", "lib/code/utils/__init__.py": ""})
    checked = warnings("job.py", cwd=folder, status=1)["job.py:1"]
    failed = envship("submit", "--no-check", "job.py", cwd=folder, status=1).stderr.splitlines()[-1]
    for advice in (checked, failed):
        assert advice.endswith("PYTHONPATH=lib/code")
        assert "requirements" not in advice
    assert warnings("job.py", cwd=folder, env={"PYTHONPATH": "lib/code"}) == {}


def test_imports_look_in_the_scripts_folder_then_pythonpath_then_the_packages_then_the_root():
    places = {"jobs": "a", "lib": "ab", ".": "abcd", "src": "abcde"}
    files = {f"{folder}/{name}.py": f"WHERE = {folder!r}" for folder, names in places.items() for name in names}
    folder = repository("p", files | {"requirements.txt": "", "jobs/etl.py": ""})
    members = {f"{name}.py": "WHERE = 'installed'" for name in "abc"} | {
        "sitecustomize.py": "import builtins; builtins.OWN = 'ran'"
    }
    envship(
        "pack",
        "jobs/etl.py",
        "--with",
        make_wheel("wheels", "letters", files=members),
        "--format",
        "exe",
        "-o",
        "../python",
        cwd=folder,
        env={"PYTHONPATH": "lib:/usr/lib"},
    )
    code = "print(*(__import__(name).WHERE for name in 'abcde'), OWN)"
    assert run("./python", "-c", code).stdout == "jobs lib installed . src ran\n"


def test_a_project_that_is_installed_too_is_imported_from_its_own_folder():
    built = '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n'
    folder = repository(
        "p", projects.PACKAGE | {"pyproject.toml": built + projects.PACKAGE["pyproject.toml"], "job.py": ""}
    )
    envship("pack", "job.py", "--format", "exe", "-o", "../python", cwd=folder)
    code = "import importlib.metadata, shop, pathlib; print(importlib.metadata.version('shop'), (pathlib.Path(shop.__file__).parents[2] / 'conf/prod.yaml').read_text())"
    assert run("./python", "-c", code).stdout == "1 prod\n"


def test_a_console_script_of_an_installed_package(small, work):
    assert envship("submit", "--env", small, "--entry-point", "where").stdout.startswith(str(work / "node"))


@pytest.mark.parametrize("format", ["directory", "exe", "py-files"])
def test_the_jobs_folder_is_still_the_mount_in_each_format(format):
    folder = repository(
        "p",
        {
            "requirements.txt": "",
            "jobs/etl.py": "import shop",
            "jobs/q.sql": "query",
            "shop/__init__.py": "N = 1",
            "tests/x.py": "",
        },
    )
    envship("pack", "jobs/etl.py", "--format", format, "--python", kit.PYTHON, "-o", "../out", cwd=folder)
    if format == "py-files":
        code = "import importlib.util, etl; print(etl.shop.N, importlib.util.find_spec('tests'))"
        assert run("python", "-c", code, env={"PYTHONPATH": "out"}).stdout == "1 None\n"
    else:
        code = "import os, etl; print(etl.shop.N, open(os.environ['ENVSHIP_MOUNT'] + '/q.sql').read())"
        assert run("./out" if format == "exe" else "out/bin/python", "-c", code).stdout == "1 query\n"


def test_the_layer_after_random_edits_is_the_one_from_a_fresh_copy(tmp_path):
    chance = random.Random(1)
    names = [f"pkg/m{number}.py" for number in range(300)] + [f"sql/{number % 7}/{number}.sql" for number in range(300)]
    folder = repository("p", {"job.py": "import pkg.m0"} | dict.fromkeys(names, ""))
    for turn in range(6):
        for name in chance.sample(names, 5):
            write(folder / name, f"import pkg.m{chance.randrange(300)}") if chance.random() < 0.7 else (
                folder / name
            ).unlink(missing_ok=True)
        write(folder / f"pkg/new{turn}.py")
        copy = shutil.copytree(folder, tmp_path / f"copy{turn}")
        edited, fresh = (
            envship_json("submit", "--dry-run", "--no-check", "job.py", cwd=place)["id"] for place in (folder, copy)
        )
        assert edited == fresh


def test_a_bundle_with_a_job_from_the_released_version_still_finds_its_modules(bundle):
    """tests/samples/job.layer is the job's layer of `envship pack job.py` at commit efd4c53."""
    layer = json.loads((kit.ROOT / "tests/samples/job-layer.json").read_text())
    kit.forge_bundle(bundle, "old", job=[layer])
    shutil.copy(kit.ROOT / "tests/samples/job.layer", f"old/layers/{layer['sha256']}.layer")
    code = "import os, helper; print(helper.WORD, open(os.environ['ENVSHIP_MOUNT'] + '/query.sql').read())"
    for format, python in (("exe", "./exe"), ("directory", "directory/bin/python")):
        envship("pack", "--env", "old", "--format", format, "-o", format)
        assert run(python, "-c", code).stdout == "released select 1\n"
    assert run("old/python", "-c", code).stdout == "released select 1\n"
