"""Every way of naming an environment."""

import base64
import json
import shutil
import ssl
from pathlib import Path

import pytest

import kit
import projects
import toolchain
from kit import PROJECT, UV, envship, envship_json, evaluate, installed, make_wheel, run, sha256, write

pytestmark = pytest.mark.usefixtures("wheels")


def test_everything_that_pip_allows_in_a_requirements_file(wheels, monkeypatch):
    monkeypatch.setenv("WANTED", "gamma")
    make_wheel("app/vendor", "local_one")
    write("app/limits.txt", "alpha<2\n")
    write(
        "app/more/base.txt", f"${{WANTED}}==1.0 \\\n    --hash=sha256:{sha256(wheels / 'gamma-1.0-py3-none-any.whl')}\n"
    )
    lines = [
        "# A comment",
        "--prefer-binary",
        "-r more/base.txt",
        "-c limits.txt",
        "",
        "Alpha[more]  # why",
        "absent; sys_platform == 'win32'",
        "./vendor/local_one-1.0-py3-none-any.whl",
    ]
    assert installed(write("app/requirements.txt", "\n".join(lines))) == {
        "alpha": "1.5",
        "beta": "1.0",
        "gamma": "1.0",
        "local-one": "1.0",
    }


SAVED = {
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "bom": lambda text: text.replace("\n", " \r\n\r\n").encode("utf-8-sig"),
    "no-last-newline": lambda text: ("# café\n" + text.rstrip()).encode(),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Requirements.TXT", "alpha==1.5\n"),
        ("pyproject.toml", '[project]\nname = "app"\nversion = "1"\ndependencies = ["alpha==1.5"]\n'),
        ("Pipfile", '[packages]\nalpha = "==1.5"\n'),
        ("environment.yml", "dependencies:\n  - python=3.12\n  - pip:\n      - alpha==1.5\n"),
    ],
)
def test_k01_files_as_people_save_them(name, text, saved):
    write(name, SAVED[saved](text))
    if name == "pyproject.toml" and saved.startswith("utf-16"):  # Which TOML forbids, and uv cannot read.
        assert "pyproject.toml" in (said := envship("inspect", status=1).stderr)
        assert "save that file as UTF-8" in said
    else:
        assert installed() == {"alpha": "1.5"}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("requirements.txt", "beta\nalpha=1.0\n", "requirements.txt:2"),
        ("requirements.txt", "beta\n-r gone.txt\n", "requirements.txt:2: "),
        ("requirements.txt", "-r requirements.txt\n", "includes itself"),
        ("requirements.txt", "--idnex-url x\n", "requirements.txt:1: unknown option"),
        ("requirements.txt", "nosuchpackage\n", "nosuchpackage"),
        ("requirements.txt", "alpha==1.0\nalpha==2.0\n", "alpha==2.0"),
        ("requirements.txt", f"alpha==1.0 --hash=sha256:{'0' * 64}\n", "no file of alpha 1.0"),
        ("requirements.txt", "--require-hashes\nbeta\n", "beta has none"),
        ("pyproject.toml", "[project]\nname = app\n", "pyproject.toml:2"),
        ("environment.yml", "dependencies:\n  - a\n - b\n", "environment.yml:3"),
        ("environment.yml", "dependencies:\n  - pip:\n      -six\n", "environment.yml:3: `pip` must be a list"),
        ("environment.yml", "dependencies: []\npip: [six]\n", "environment.yml:2: `pip` is outside"),
        ("environment.yml", "channels: ours\ndependencies: []\n", "environment.yml:1: `channels` must be a list"),
        ("environment.yml", "dependencies: []\nvariables: [A=1]\n", "environment.yml:2: `variables` must be"),
        ("requirements.txt", "beta --hahs=sha256:00\n", "`--hash`"),
        ("job.py", "# /// script\n# dependancies = []\n# ///\n", "`dependencies`"),
        ("job.py", "# /// script\n# dependencies = [\n# ///\n", "job.py:"),
    ],
)
def test_bad_input_names_the_cause_and_the_fix(name, text, cause, tmp_path):
    result = envship("pack", "--env", write(name, text), "-o", "out.tar.gz", status=1)
    assert cause in result.stderr
    assert "\nhint: " in result.stderr
    assert {path.name for path in tmp_path.iterdir()} == {name, "wheels", ".git"}


def test_a_named_project_file_may_be_in_another_letter_case():
    assert installed(write("PyProject.TOML", PROJECT)) == {"alpha": "1.5"}


def test_a_python_that_does_not_exist():
    assert "has no Python 3.99" in envship("inspect", "--python", "3.99", status=1).stderr


def test_a_rebuilt_local_wheel_is_seen():
    for value in ("1", "2"):
        wheel = make_wheel("dist", "mine", files={"mine.py": f"X = {value}\n"})
        assert evaluate("import mine; print(mine.X)", "--with", wheel) == value


def test_wheels_that_share_a_file_are_each_cached_whole(wheels):
    for name in ("left", "right"):
        make_wheel(wheels, name, files={"shared.py": f"OWNER = {name!r}\n"})
    assert evaluate("import shared; print(shared.OWNER)", "--with", "left", "--with", "right") in ("left", "right")
    for name in ("left", "right"):
        assert evaluate("import shared; print(shared.OWNER)", "--with", name) == name


def test_the_scripts_block_comes_before_the_nearest_file_and_that_before_the_active_environment(
    make_venv, wheels, tmp_path
):
    make_venv("venv", wheels / "gamma-1.0-py3-none-any.whl")
    active = {"VIRTUAL_ENV": tmp_path / "venv"}
    job = write("deep/job.py")

    def chosen():
        plan = envship("submit", "--dry-run", "--json", "--no-check", job, env=active)
        return plan.stderr.splitlines()[0], list(json.loads(plan.stdout)["packages"])

    assert chosen() == ("Using venv", ["gamma"])
    write("requirements.txt", "beta\n")
    assert chosen() == ("Using requirements.txt", ["beta"])
    write(job, '# /// script\r\n# requires-python = ">=3.10"\r\n# dependencies = [\r\n#   "alpha",\r\n# ]\r\n# ///\r\n')
    assert chosen() == ("Using the script block of deep/job.py", ["alpha"])


def test_a_project_is_built_as_it_stands_with_its_extras_and_groups(online):
    write(
        "pyproject.toml",
        PROJECT.replace('"alpha<2"', '"six"').replace("beta", "idna").replace("gamma", "iniconfig")
        + '[build-system]\nrequires = ["setuptools"]\n',
    )
    write("src/app/__init__.py")
    write("src/app/old.py")
    assert set(installed("--extra", "fast", "--group", "dev")) == {"app", "six", "idna", "iniconfig"}
    Path("src/app/old.py").rename("src/app/new.py")
    assert evaluate("import app, pkgutil; print(*(m.name for m in pkgutil.iter_modules(app.__path__)))") == "new"
    assert "no extra `slow`" in envship("inspect", "--extra", "slow", status=1).stderr


def test_k23_environment_yml_its_variables_and_its_lock():
    write(
        "environment.yml",
        "name: geo\nchannels: [conda-forge]\ndependencies:\n  - python=3.12\n  - six\n  - pip: [beta]\nvariables:\n  MODE: fast\n  PYTHONPATH: /opt/shared\n  DATA: $CONDA_PREFIX/share\n",
    )
    code = "import os, sys, six, beta; print(os.environ['MODE'], os.environ['DATA'] == sys.prefix + '/share')"
    assert evaluate(code) == "fast True"
    envship("lock")
    assert "@EXPLICIT" in Path("conda-explicit.txt").read_text()
    assert evaluate(code, "--env", "conda-explicit.txt") == "fast True"
    envship("pack", write("job.py"), "--format", "directory", "-o", "tree")
    assert run("tree/bin/python", "-c", "import sys, job; print('/opt/shared' in sys.path)").stdout == "True\n"


@pytest.mark.parametrize("telling", ["  - appnope=0.1.3=py311hca03da5_1001\n", ""])
def test_k02_a_conda_export_from_a_mac_keeps_its_versions(telling):
    write(
        "environment.yml",
        f"dependencies:\n{telling}  - python=3.12\n  - libcxx=14.0.6=h848a8c0_0\n  - bzip2=1.0.8=h620ffc9_4\n"
        "  - six=1.16.0=pyhd3eb1b0_1\n  - pip:\n      - beta==1.0\n      - pyobjc-core==10.1\n",
    )
    for _ in range(2):
        result = envship("inspect", "--json")
        versions = {package["name"]: package["version"] for package in json.loads(result.stdout)["packages"]}
        assert [versions.get(name) for name in ("six", "beta", "libcxx", "appnope")] == ["1.16.0", "1.0", None, None]
        [notice] = [line for line in result.stderr.splitlines() if "another system" in line]
        assert all(name in notice for name in ("pyobjc-core", "libcxx", "2 conda packages"))
        assert ("appnope" in notice) == bool(telling)


def test_k02_a_freeze_from_windows_keeps_its_versions_and_a_folder_of_ones_own_is_still_missed():
    frozen = (
        "alpha==1.5\r\npywin32==306\r\nbeta @ file:///C:/b/abs_1a2b/croot/beta_1700/work\r\nwindows-curses==2.3\r\n"
    )
    write("requirements.txt", frozen.encode("utf-16"))
    assert installed() == {"alpha": "1.5", "beta": "1.0"}
    [notice] = [line for line in envship("inspect").stderr.splitlines() if "another system" in line]
    assert all(name in notice for name in ("pywin32", "beta", "windows-curses"))
    write("requirements.txt", "gamma @ file:///home/me/croot-tools/gamma_1700/work\n")
    assert "requirements.txt:1: " in envship("inspect", status=1).stderr


@pytest.mark.parametrize("folder", ["a,b", "C#", "50% off"])
def test_odd_letters_in_the_path_of_a_folder_of_wheels(folder, monkeypatch):
    make_wheel(f"{folder}/found", "ours")
    make_wheel(f"{folder}/named", "theirs")
    write(f"{folder}/requirements.txt", "-f found\nours\n./named/theirs-1.0-py3-\\\nnone-any.whl\n")
    monkeypatch.chdir(folder)
    assert installed() == {"ours": "1.0", "theirs": "1.0"}
    envship("lock")
    assert installed("pylock.toml") == {"ours": "1.0", "theirs": "1.0"}


def test_a_file_that_is_included_again_is_read_once():
    for level in range(30):
        write(f"{level}.txt", f"-r {level + 1}.txt\n-r ./{level + 1}.txt\n")
    write("30.txt", "beta\n")
    assert installed("0.txt", timeout=60) == {"beta": "1.0"}


@pytest.mark.parametrize("line", ["-e ./lib --config-settings flavour=mint", "./lib -C flavour=mint"])
def test_config_settings_reach_the_build_of_their_package(line):
    projects.make_project("lib", "mine")
    write("requirements.txt", line)
    assert evaluate("import mine; print(mine.SETTINGS)") == "{'flavour': 'mint'}"


def test_a_conda_environment_by_name_with_a_package_added(conda):
    by_name = {"CONDA_ENVS_PATH": conda.parent}
    assert installed("--env", conda.name, "--with", "beta", env=by_name) == {"beta": "1.0"}
    assert "no conda environment named" in envship("pack", "-n", "absent", env=by_name, status=1).stderr


def test_conda_packages_join_wheels():
    assert (
        evaluate(
            "import beta, shutil, sys; print(shutil.which('jq') == sys.prefix + '/bin/jq')",
            "--with",
            "beta",
            "--with",
            "conda:jq",
        )
        == "True"
    )


def test_k07_source_distributions_and_git(online):
    write(
        "native/setup.py",
        "from setuptools import setup, Extension\nsetup(name='native', version='1', ext_modules=[Extension('native', ['native.c'])])\n",
    )
    write(
        "native/native.c",
        '#include <Python.h>\nstatic PyModuleDef m = {PyModuleDef_HEAD_INIT, "native"};\nPyMODINIT_FUNC PyInit_native(void) { return PyModule_Create(&m); }\n',
    )
    run("tar", "-czf", "native-1.tar.gz", "native")
    write("pure/setup.py", "from setuptools import setup\nsetup(name='pure', version='1', py_modules=['pure'])\n")
    write("pure/pure.py")
    for command in (
        ["init", "-q"],
        ["add", "."],
        ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-qm", "first"],
    ):
        run("git", "-C", "pure", *command)
    write("requirements.txt", f"./native-1.tar.gz\npure @ git+file://{Path('pure').absolute()}\n")
    [compiler] = toolchain.listed("build").glob("bin/*-conda-linux-gnu-gcc")
    envship("pack", "--format", "bundle", "-o", "out", env={"CC": compiler})
    run("out/python", "-c", "import native, pure")
    refusal = envship(
        "pack", "--target", "aarch64", "--python", "3.13", "-o", "arm.tar.gz", env={"CC": compiler}, status=1
    ).stderr
    assert "native" in refusal
    assert "wheel" in refusal


def test_k09_k12_a_private_index_through_pip_conf_leaks_nothing(wheels, work, online, tmp_path):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate, key = kit.make_certificate(tmp_path)
    tls.load_cert_chain(certificate, key)
    wheel = make_wheel("private", "inhouse")

    def index(request):
        if request.headers.get("Authorization") != "Basic " + base64.b64encode(b"me:marker-pw").decode():
            return 401, ""
        if request.path.endswith(".whl"):
            return 200, wheel.read_bytes()
        return (
            200,
            f'<a href="/files/{wheel.name}#sha256={sha256(wheel)}">{wheel.name}</a>',
            {"Content-Type": "text/html"},
        )

    with kit.http_server(index, tls) as url:
        write("requirements.txt", "inhouse\n")
        env = {"PIP_CONFIG_FILE": tmp_path / "pip.conf", "PIP_CERT": None, "UV_CACHE_DIR": tmp_path / "uv"}
        settings = f"[global]\nindex-url = {url.replace('//', '//me:{}@')}/simple\ncert = {certificate}\n"
        write("pip.conf", settings.format("marker-wrong"))
        said = envship("inspect", env=env, status=1).stderr
        assert "authentication" in said
        write("pip.conf", settings.format("marker-pw"))
        said += envship("pack", "-o", "out.tar", env=env).stderr + envship("lock", env=env).stderr
    assert "inhouse.py" in run("tar", "-tf", "out.tar").stdout
    kept = [Path("out.tar"), Path("pylock.toml"), *(work / "cache/memos").iterdir()]
    assert "marker-" not in said
    assert [path for path in kept if b"marker-pw" in path.read_bytes()] == []


def test_k09_the_interpreter_comes_from_the_configured_mirror(tmp_path):
    asked = []
    with kit.http_server(lambda request: asked.append(request.path) or (401, "")) as url:
        mirror = {"CONDARC": write("condarc", f"channel_alias: {url}\n"), "MAMBA_ROOT_PREFIX": tmp_path / "mamba"}
        said = envship("inspect", "--python", "3.9.1", env=mirror, status=1).stderr
    assert any(path.startswith("/conda-forge/") for path in asked)
    assert "authentication" in said


def test_k11_pack_keeps_the_pyspark_that_a_cluster_does_not_get(wheels):
    make_wheel(wheels, "pyspark", "0.1")
    make_wheel(wheels, "needs_spark", requires=["pyspark"])
    write("requirements.txt", "needs_spark\n")
    assert "pyspark" in installed()
    envship("pack", "--format", "bundle", "-o", "out")
    for source in ("requirements.txt", "out"):
        result = envship("submit", "--dry-run", "--json", "--env", source, write("job.py"))
        assert list(json.loads(result.stdout)["packages"]) == ["needs-spark"]
        assert "Leaving out pyspark" in result.stderr


def test_other_packers_artifacts(conda, wheels, node, online):
    packers = kit.venv("packers", "conda-pack", "venv-pack", "pex", "setuptools<81") / "bin"
    run(packers / "conda-pack", "-p", conda, "-o", "conda.tar", "--ignore-missing-files")
    run(shutil.which("python"), "-m", "venv", "--without-pip", "venv")
    run(UV, "pip", "install", "--python", "venv/bin/python", wheels / "beta-1.0-py3-none-any.whl")
    run(packers / "venv-pack", "-p", "venv", "-o", "venv.tar.gz")
    run(
        packers / "pex", wheels / "beta-1.0-py3-none-any.whl", "-o", "app.pex", env={"PEX_ROOT": Path("pex").absolute()}
    )
    for artifact, module in (("conda.tar", "numpy"), ("venv.tar.gz", "beta"), ("app.pex", "beta")):
        envship("pack", "--env", artifact, "--format", "bundle", "-o", "out")
        assert node.python("out", "python", f"import ssl, {module}; print('ran')") == "ran"
        assert (
            module
            in envship_json("submit", "--dry-run", "--env", artifact, write("job.py", f"import {module}\n"))["packages"]
        )


@pytest.mark.parametrize(
    "settings",
    [
        "[global]\n  timeout=60\n  no-index=true\n  find-links=~/private\n",
        "[global] # ours\r\n--no-index = true\r\nfind_links =\r\n    /absent\r\n    ~/private\r\n",
    ],
)
def test_pip_conf_as_people_write_it(settings, tmp_path):
    make_wheel("private", "six", "0.1")
    write("pip.conf", settings.encode())
    env = {"PIP_CONFIG_FILE": tmp_path / "pip.conf", "HOME": tmp_path, "PIP_FIND_LINKS": None, "PIP_NO_INDEX": None}
    assert installed("--with", "six", env=env) == {"six": "0.1"}


def test_a_scripts_settings_for_uv_are_obeyed():
    make_wheel("private", "inhouse")
    local = make_wheel("vendor", "beta", "0.1")
    block = f"""
        dependencies = ["alpha", "beta", "inhouse"]
        [tool.uv]
        constraint-dependencies = ["alpha<2"]
        sources.beta.path = "vendor/{local.name}"
        index = [{{ url = "private", format = "flat" }}]
        """
    write("job.py", "# /// script\n" + "".join(f"# {line.strip()}\n" for line in block.splitlines()) + "# ///\n")
    assert installed("job.py") == {"alpha": "1.5", "beta": "0.1", "inhouse": "1.0"}


@pytest.mark.parametrize("text", ["# For the cluster\n3.11\n", "cpython-3.11.7\n", "cpython@3.11", "python3.11\r\n"])
def test_python_version_at_the_projects_root(text):
    write(".python-version", text.encode())
    assert envship_json("inspect", write("jobs/requirements.txt"))["python"].startswith("3.11.")


def test_an_executable_named_like_a_pex_is_read_as_what_it_is():
    envship("pack", "--with", "beta", "--format", "exe", "-o", "env.pex")
    assert installed("env.pex") == {"beta": "1.0"}


@pytest.mark.parametrize("named_in", ["requirements.txt", "uv.toml"])
def test_wheels_of_one_name_in_two_folders_are_told_apart(named_in, monkeypatch):
    monkeypatch.delenv("PIP_FIND_LINKS")
    for project in ("one", "two"):
        make_wheel(f"{project}/wheels", "ours", files={"ours.py": f"FROM = {project!r}\n"})
        write(f"{project}/requirements.txt", "ours\n")
        write(f"{project}/{named_in}", 'find-links = ["wheels"]\n' if named_in == "uv.toml" else "-f wheels\nours\n")
        assert evaluate("import ours; print(ours.FROM)", "--env", project) == project
