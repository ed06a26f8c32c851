"""A cached result is reused only if everything that was read to make it is unchanged."""

import itertools
import json
import os
import random
import shutil
import zipfile
from pathlib import Path

import pytest

import kit
import projects
from kit import envship, installed, make_wheel, write
from projects import make_project

pytestmark = pytest.mark.usefixtures("wheels")


@pytest.mark.parametrize("name", ["PIP_CONSTRAINT", "UV_CONSTRAINT", "UV_OVERRIDE", "PIP_CONFIG_FILE"])
def test_a_file_of_limits_that_a_variable_names(name):
    write("requirements.txt", "alpha\n")
    limits = write("limits.txt")
    env = {name: write("pip.conf", f"[install]\nconstraint = {limits}\n") if name == "PIP_CONFIG_FILE" else limits}
    for version in ("1.0", "1.5"):
        write(limits, f"alpha=={version}\n")
        assert installed(env=env) == {"alpha": version}


def test_a_version_from_git_with_a_real_plug_in(online):
    system = '[build-system]\nrequires = ["setuptools", "setuptools-scm"]\n[tool.setuptools_scm]\nversion_file = "mine/_v.py"\n'
    write("lib/pyproject.toml", system + '[project]\nname = "mine"\ndynamic = ["version"]\n')
    write("lib/mine/__init__.py")
    write("lib/.gitignore", "_v.py\n*.egg-info\n")
    write("requirements.txt", "./lib\n")
    for version in ("1.0", "1.1"):
        projects.commit("lib", version)
        assert installed() == {"mine": version}
    envship("inspect")  # The build has written its version into the tree, once.
    assert "Installing" not in envship("inspect").stderr
    assert installed(env={"SETUPTOOLS_SCM_PRETEND_VERSION": "7"}) == {"mine": "7"}


def test_what_a_setup_py_reads_outside_its_folder_and_from_a_variable(online):
    call = "setup(name='mine', version=open('../VERSION').read() + os.environ.get('SUFFIX', ''), packages=[])"
    write("lib/setup.py", f"import os\nfrom setuptools import setup\n{call}\n")
    for version, suffix in (("1", ""), ("2", ""), ("2", ".5")):
        write("VERSION", version)
        assert installed("lib", env={"SUFFIX": suffix}) == {"mine": version + suffix}


def test_an_edit_of_code_resolves_nothing_again_where_the_metadata_is_stated():
    make_project(".", "app", ["beta"])
    envship("inspect")
    write("code/new.py", "NEW = 1\n")
    assert "Resolving" not in envship("inspect").stderr


def test_a_file_of_requirements_on_a_server_is_fetched_each_time():
    served = []
    with kit.http_server(lambda request: (200, served[-1]) if request.path == "/base.txt" else (404, "")) as url:
        write("requirements.txt", f"-r {url}/base.txt\n")
        for version in ("1.0", "1.5"):
            served.append(f"alpha=={version}\n")
            assert installed(env={"PIP_NO_INDEX": None, "PIP_INDEX_URL": url}) == {"alpha": version}


def test_the_cuda_version_chooses_the_conda_prefix(work):
    def prefixes(cuda):
        envship("inspect", "--with", "conda:jq", env={"CONDA_OVERRIDE_CUDA": cuda})
        return set(work.glob("cache/items/conda-*"))

    assert prefixes("12.1") < prefixes("12.2") == prefixes("12.1")


class Shape:
    """A random project: a chain of local libraries, a local wheel and a pin, each reached in one of several ways."""

    def __init__(self, chance):
        self.chance = chance
        self.counter = itertools.count(1)
        self.root = Path.cwd()
        self.dynamic = {
            name: chance.sample(["dependencies", "version"], chance.randint(0, 2)) for name in ("near", "far")
        }
        self.top = chance.choice(["requirements", "include", "sources", "dynamic"])
        self.wheel_by = chance.choice(["near", "far", "folder"])
        self.pin_in = chance.choice(["near", "far", "limits"])
        self.is_locked = chance.random() < 0.3
        self.pin = "1.0"
        self.variables = {"PIP_CONSTRAINT": write("limits.txt")}
        write("shared/code/common.py")
        for name in self.dynamic:
            if chance.random() < 0.5:
                write(f"{name}/backend.py")
                os.symlink("../shared/code", f"{name}/code")
        self.rebuild_wheel()
        self.describe()
        for name in self.dynamic:
            projects.commit(name, "0.1")

    def describe(self):
        needs = {"near": [f"far @ file://{self.root}/far"], "far": ["alpha"], "folder": [], "limits": []}
        needs[self.wheel_by].append(f"vendored @ file://{self.root}/vendor/vendored-1.0-py3-none-any.whl")
        needs[self.pin_in].append(f"alpha=={self.pin}")
        for name, dynamic in self.dynamic.items():
            make_project(name, name, needs[name], dynamic)
        write("limits.txt", "\n".join(needs["limits"]))
        more = ["vendored"] if needs["folder"] else []
        if self.top == "sources":
            project = f'[project]\nname = "app"\nversion = "1"\ndependencies = {json.dumps(["near", *more])}\n'
            write("app/pyproject.toml", project + '[tool.uv.sources]\nnear.path = "../near"\n')
        elif self.top == "dynamic":
            make_project("app", "app", [f"near @ file://{self.root}/near", *more], ["dependencies"])
        else:
            write("app/base.txt", "\n".join(["../near", *more]))
            write("app/requirements.txt", "-r base.txt" if self.top == "include" else Path("app/base.txt").read_text())
        self.variables["PIP_FIND_LINKS"] = f"{self.root}/wheels {self.root}/vendor"

    def change_pin(self):
        self.pin = self.chance.choice([pin for pin in ("1.0", "1.5", "2.0") if pin != self.pin])
        self.describe()

    def rebuild_wheel(self):
        make_wheel("vendor", "vendored", files={"vendored.py": f"X = {next(self.counter)}\n"})

    def edit_code(self):
        module = f"{self.chance.choice(['near', 'far', 'shared'])}/code/{self.chance.choice('ab')}.py"
        times = os.stat(module) if os.path.exists(module) else None
        write(module, f"X = {next(self.counter)}\n")
        if times:
            os.utime(module, ns=(times.st_atime_ns, times.st_mtime_ns))

    def remove_code(self):
        for module in list(Path().glob("*/code/*.py"))[:1]:
            module.unlink()

    def tag(self):
        projects.commit(self.chance.choice(list(self.dynamic)), f"0.{next(self.counter) + 1}")

    def edit(self):
        # A lock has the hash of a wheel, and rightly refuses another under the same name.
        edits = [self.change_pin, self.edit_code, self.remove_code, self.tag] + [self.rebuild_wheel] * (
            not self.is_locked
        )
        self.chance.choice(edits)()


@pytest.mark.parametrize("seed", range(6))
def test_after_any_edit_the_cached_build_equals_one_from_an_empty_cache(seed, tmp_path):
    """As a zip of modules, since packing an interpreter into each empty cache would take most of the time."""
    shape = Shape(random.Random(seed))
    python = ["--python", shutil.which("python")]

    def build(**caches):
        flags = ["--format", "py-files", "--no-check", "--force", "-o", "out.zip"]
        envship("pack", "--env", "app", *python, *flags, env={**shape.variables, **caches})
        with zipfile.ZipFile("out.zip") as modules:
            return {name: modules.read(name) for name in modules.namelist()}

    if shape.is_locked:
        envship("lock", *python, cwd="app", env=shape.variables)
    build()
    for step in range(4):
        shape.edit()
        shape.edit()
        empty = tmp_path / f"empty-{step}"
        cached = build()
        assert cached == build(ENVSHIP_CACHE_DIR=empty, UV_CACHE_DIR=empty / "uv")
        assert f"site-packages/alpha-{shape.pin}.dist-info/METADATA" in cached
        kit.remove(empty)
