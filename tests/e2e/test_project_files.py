"""The files of setuptools, PDM, pixi, conda-lock and MLflow, and files that describe nothing."""

import json
from pathlib import Path

import pytest

import kit
import projects
from kit import envship, envship_json, evaluate, installed, sha256, write

pytestmark = pytest.mark.usefixtures("wheels")

SETUP_CFG = """
[metadata]
name = app
version = 1
[options]
packages = app
python_requires = <3.12
install_requires =
    # Ours
    alpha >=1, <2
    gamma; sys_platform == "win32"
[options.extras_require]
fast = beta
"""


@pytest.mark.parametrize(
    "setup",
    [
        "from setuptools import setup\nsetup()\n",
        "from setuptools import setup\nsetup(name='app', version='1', packages=['app'], python_requires='<3.12',\n"
        "    **{'install_' + 'requires': ['alpha<2']}, extras_require={'fast': ['beta']})\n",
        None,
    ],
)
def test_setuptools_files(setup, online, wheels):
    write("app/__init__.py")
    if setup:
        write("setup.py", setup)
    if not setup or "setup()" in setup:
        write("setup.cfg", SETUP_CFG)
    limits = {
        "PIP_CONSTRAINT": write(
            "limits",
            f"alpha @ file://{wheels}/alpha-1.5-py3-none-any.whl\nbeta @ file://{wheels}/beta-1.0-py3-none-any.whl\n",
        )
    }
    assert installed("--extra", "fast", env=limits) == {
        "alpha": "1.5",
        "beta": "1.0",
        **({"app": "1"} if setup else {}),
    }
    assert envship_json("inspect", env=limits)["python"].startswith("3.11.")


@pytest.mark.parametrize(
    ("name", "text"),
    [("other.toml", "[things]\nsix = '*'"), ("pyproject.toml", "[tool.ruff]"), ("setup.cfg", "[flake8]")],
)
def test_a_file_that_describes_no_environment_is_refused(name, text):
    assert "describes no environment" in envship("inspect", write(name, text), status=1).stderr
    assert installed() == {}


@pytest.mark.parametrize("name", ["requirements/base.txt", "requirements-prod.txt", "requirements.in", "poetry.lock"])
def test_a_list_of_packages_is_never_passed_over_for_a_bare_interpreter(name):
    write("requirements-dev.txt", "beta\n")
    assert installed() == {}
    write(name, "beta\n")
    assert f"{Path(name).parts[0]} seems to list" in envship("inspect", status=1).stderr
    assert installed("--env", "none") == {}


def test_pdm_and_its_lock(wheels):
    projects.make_project("lib", "mine")
    project = kit.PROJECT.replace('"alpha<2"', '"alpha[more]<2", "mine @ file:///${PROJECT_ROOT}/lib"')
    write("pyproject.toml", project + '[tool.pdm]\ndistribution = false\ndev-dependencies.lint = ["gamma"]\n')

    def entry(name, more=""):
        file = wheels / f"{name}-1.0-py3-none-any.whl"
        files = f'files = [{{file = "{file.name}", hash = "sha256:{sha256(file)}"}}]\n' if file.exists() else ""
        return f'[[package]]\nname = "{name}"\nversion = "1.0"\n{more}\n{files}'

    write(
        "pdm.lock",
        entry("alpha") + entry("alpha", 'extras = ["more"]') + entry("beta") + entry("mine", 'path = "./lib"'),
    )
    assert installed("--locked") == {"alpha": "1.0", "beta": "1.0", "mine": "1.0"}
    assert installed("--group", "lint") == {"alpha": "1.0", "beta": "1.0", "mine": "1.0", "gamma": "1.0"}
    envship("inspect", "--locked", "--group", "lint", status=1)


PIXI = """
[workspace]
channels = ["conda-forge"]
platforms = ["linux-64", "osx-arm64"]
[dependencies]
python = "3.12.*"
[pypi-dependencies]
alpha = "==1.0"
[target.linux-64.pypi-dependencies]
alpha = "<2"
[target.osx-arm64.dependencies]
appnope = "*"
[activation.env]
MODE = "fast"
[feature.more.pypi-dependencies]
beta = "*"
[environments]
full = ["more"]
"""
SEEN = "import alpha, os, sys; print(sys.version[:4], alpha.VERSION, os.environ['MODE'])"


@pytest.mark.parametrize("name", ["pixi.toml", "pyproject.toml"])
def test_pixi(name):
    standard = '[project]\nname = "app"\ndependencies = ["gamma"]\n'
    write(name, PIXI if name == "pixi.toml" else standard + PIXI.replace("\n[", "\n[tool.pixi."))
    assert evaluate(SEEN) == "3.12 1.5 fast"
    assert set(installed("--group", "full")) == {"alpha", "beta"} | ({"gamma"} if name != "pixi.toml" else set())
    assert "has no environment `more`" in envship("inspect", "--group", "more", status=1).stderr


@pytest.fixture
def addresses():
    """Of the conda packages of an interpreter, each with its MD5."""
    envship("lock", "--env", write("made/environment.yml", "dependencies: [python=3.12]"), "-o", "made/list.txt")
    return [line.split("#") for line in Path("made/list.txt").read_text().split() if "://" in line]


@pytest.mark.parametrize("version", [5, 6])
def test_pixi_lock(version, addresses, wheels):
    wheel = "wheels/alpha-1.0-py3-none-any.whl"
    packages = [{"conda" if version == 6 else "url": url, "md5": md5} for url, md5 in addresses]
    packages.append(
        {"pypi" if version == 6 else "path": wheel, "name": "alpha", "version": "1.0", "sha256": sha256(wheel)}
    )
    listed = {"linux-64": [{"conda": url} for url, _ in addresses] + [{"pypi": wheel}]}
    write(
        "pixi.lock",
        json.dumps({"version": version, "environments": {"default": {"packages": listed}}, "packages": packages}),
    )
    write("pixi.toml", PIXI)
    assert evaluate(SEEN, "--locked") == "3.12 1.0 fast"
    assert "no packages for linux-aarch64" in envship("inspect", "--target", "aarch64", status=1).stderr
    write("pixi.toml", PIXI.replace('"<2"', '">=2"'))
    assert evaluate(SEEN) == "3.12 2.0 fast"
    write("pixi.toml", PIXI.replace("3.12.*", "3.11.*"))
    assert "asks for python 3.11.*" in envship("inspect", "--locked", status=1).stderr


def test_conda_lock_yml(addresses, wheels):
    def entry(url, manager="conda", category="main", **more):
        return (
            f"- {json.dumps({'url': url, 'manager': manager, 'platform': 'linux-64', 'category': category, **more})}\n"
        )

    lock = "version: 1\nmetadata:\n  sources:\n  - environment.yml\npackage:\n"
    lock += "".join(entry(url, hash={"md5": md5}) for url, md5 in addresses)
    for name, category in (("alpha", "main"), ("beta", "dev")):
        wheel = wheels / f"{name}-1.0-py3-none-any.whl"
        lock += entry(wheel.as_uri(), "pip", category, name=name, version="1.0", hash={"sha256": sha256(wheel)})
    write("conda-lock.yml", lock + entry("https://mac.example/osx-arm64/appnope-1-0.conda", platform="osx-arm64"))
    write("environment.yml", "dependencies: [python=3.12, pip: [alpha]]\nvariables: {MODE: fast}\n")
    assert evaluate(SEEN, "--locked") == "3.12 1.0 fast"
    assert installed("--group", "dev") == {"alpha": "1.0", "beta": "1.0"}
    write("environment.yml", "dependencies: [python=3.12, six]\n")
    assert "asks for six" in envship("inspect", "--locked", status=1).stderr


def test_an_mlflow_models_files():
    write("requirements.txt", "alpha==1.5\n")
    write("python_env.yaml", "python: 3.11.0\nbuild_dependencies:\n- beta\ndependencies:\n- -r requirements.txt\n")
    assert installed() == {"alpha": "1.5", "beta": "1.0"}
    assert envship_json("inspect")["python"].startswith("3.11.")
    write("model/conda.yaml", "name: mlflow-env\ndependencies:\n- python=3.12\n- pip:\n  - gamma==1.0\n")
    assert installed("model") == {"gamma": "1.0"}
