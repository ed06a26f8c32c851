"""A project's indexes are used as its own tool would use them."""

import base64
import json
import shutil
import tempfile
from pathlib import Path

import pytest

import kit
import projects
from kit import envship, installed, make_wheel, write


class Indexes:
    """Several indexes on one server. "public" is the machine's own, which pip's settings name."""

    def __init__(self):
        self.url = ""
        self.asked = []

    def respond(self, request):
        self.asked.append(request.path)
        path = Path("www" + request.path)
        login = "Basic " + base64.b64encode(b"me:p@ss").decode()
        if request.path.startswith("/locked/") and request.headers.get("Authorization") != login:
            return 401, ""
        if path.is_dir():
            links = [f'<a href="{file.name}#sha256={kit.sha256(file)}">{file.name}</a>' for file in path.iterdir()]
            return 200, "".join(links), {"Content-Type": "text/html"}
        return (200, path.read_bytes()) if path.exists() else (404, "")

    def offer(self, index, **versions):
        for name, version in versions.items():
            make_wheel(f"www/{index}/{name}", name, version, requires=["inner"] if name == "outer" else [])

    def write(self, name, text):
        write(name, text.replace("URL", self.url))

    def was_asked(self, index, name=""):
        return any(path.startswith(f"/{index}/{name}") for path in self.asked)


@pytest.fixture
def indexes(monkeypatch):
    served = Indexes()
    monkeypatch.chdir(tempfile.mkdtemp(dir="."))  # A folder keeps its versions, and pytest gives out a name again.
    served.offer("public", alpha="9", beta="9", outer="9", inner="9", common="9")
    served.offer("ours", alpha="1", outer="1", inner="1")
    served.offer("more", alpha="2", beta="2", inner="2")
    with kit.http_server(served.respond) as served.url:
        monkeypatch.setenv("PIP_INDEX_URL", f"{served.url}/public")
        monkeypatch.delenv("PIP_FIND_LINKS", raising=False)
        yield served


PIPFILE = """
[[source]]
name = "pypi"
url = "URL/$WHICH"
[[source]]
name = "more"
url = "URL/more"
[packages]
"""


def test_pipenv_searches_its_first_source_and_another_only_for_who_names_it(indexes, monkeypatch):
    monkeypatch.setenv("WHICH", "ours")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"{indexes.url}/public")
    indexes.write("Pipfile", PIPFILE + 'outer = "*"\nalpha = { version = "*", index = "more" }\n')
    assert installed() == {"outer": "1", "inner": "1", "alpha": "2"}
    indexes.write("Pipfile", PIPFILE + 'beta = "*"\n')
    assert f"searched: {indexes.url}/ours" in envship("inspect", status=1).stderr
    indexes.write("Pipfile", PIPFILE + 'common = { index = "more" }\n')
    assert "common may come only from more" in envship("inspect", status=1).stderr
    indexes.write("Pipfile", PIPFILE + 'common = { index = "mroe" }\n')
    assert "does not declare" in envship("inspect", status=1).stderr
    assert not indexes.was_asked("public")


def test_pipenvs_template_means_the_machines_mirror_and_its_lock_keeps_each_index(indexes):
    default = kit.run(kit.UV, "pip", "compile", "--no-config", "--no-header", "--emit-index-url", "/dev/null").stdout
    sources = [{"name": "pypi", "url": default.split()[1]}, {"name": "ours", "url": f"{indexes.url}/ours"}]
    packages = {"alpha": {"version": "==1", "index": "ours"}, "beta": {"version": "==9", "index": "pypi"}}
    write("Pipfile.lock", json.dumps({"_meta": {"sources": sources}, "default": packages}))
    assert installed() == {"alpha": "1", "beta": "9"}
    assert not indexes.was_asked("public", "alpha")


@pytest.mark.parametrize(
    ("sources", "dependencies", "expected"),
    [
        ('{name="ours", url="URL/ours"}', 'alpha="*"', {"alpha": "1"}),
        ('{name="ours", url="URL/ours"}, {name="more", url="URL/more"}', 'alpha="*"', {"alpha": "2"}),
        ('{name="ours", url="URL/ours", priority="supplemental"}', 'alpha="*"', {"alpha": "9"}),
        ('{name="ours", url="URL/ours", priority="supplemental"}', 'alpha="<2"', {"alpha": "1"}),
        (
            '{name="PyPI", priority="supplemental"}, {name="ours", url="URL/ours"}',
            'alpha="*", common="*"',
            {"alpha": "1", "common": "9"},
        ),
        (
            '{name="ours", url="URL/ours", priority="explicit"}',
            'outer={version="*", source="ours"}',
            {"outer": "1", "inner": "9"},
        ),
        ('{name="ours", url="URL/ours"}', 'common="*"', None),
    ],
)
def test_poetrys_priorities(indexes, sources, dependencies, expected):
    indexes.write("pyproject.toml", f"[tool.poetry]\nsource = [{sources}]\ndependencies = {{ {dependencies} }}\n")
    if expected:
        assert installed() == expected
    else:
        assert "common was not found" in envship("inspect", status=1).stderr


def test_poetry_names_the_source_of_a_standard_dependency_and_has_its_login_in_variables(indexes):
    shutil.copytree("www/ours", "www/locked")
    indexes.write(
        "pyproject.toml",
        """
        [project]
        name = "app"
        version = "1"
        dependencies = ["alpha", "beta"]
        [tool.poetry]
        dependencies.alpha.source = "in-house"
        source = [{ name = "in-house", url = "URL/locked", priority = "explicit" }]
        """,
    )
    login = {"POETRY_HTTP_BASIC_IN_HOUSE_USERNAME": "me", "POETRY_HTTP_BASIC_IN_HOUSE_PASSWORD": "p@ss"}
    assert installed(env=login) == {"alpha": "1", "beta": "9"}


def test_a_version_that_the_first_index_lacks_is_not_taken_from_the_next(indexes):
    indexes.write("requirements.txt", "--extra-index-url URL/ours\nalpha>=2\n")
    said = envship("inspect", status=1).stderr
    assert f"`alpha` was found on {indexes.url}/ours" in said
    assert "UV_INDEX_STRATEGY=unsafe-best-match" in said
    assert not indexes.was_asked("public")
    assert installed(env={"UV_INDEX_STRATEGY": "unsafe-best-match"}) == {"alpha": "9"}


def test_a_script_keeps_an_index_to_the_packages_that_name_it(indexes):
    block = [
        'dependencies = ["outer"]',
        "[tool.uv]",
        'sources.outer.index = "ours"',
        'index = [{name="ours", url="URL/ours", explicit=true}]',
    ]
    indexes.write("job.py", "# /// script\n" + "".join(f"# {line}\n" for line in block) + "# ///\n")
    assert installed("job.py") == {"outer": "1", "inner": "9"}


def test_pdm_keeps_a_dependencys_dependency_to_the_index_that_claims_it(indexes):
    project = '[project]\nname = "app"\nversion = "1"\ndependencies = ["alpha", "outer>=9"]\n[[tool.pdm.source]]\nname = "ours"\nurl = "URL/ours"\n'
    indexes.write("pyproject.toml", project)
    assert installed() == {"alpha": "9", "outer": "9", "inner": "9"}
    indexes.write("pyproject.toml", project + 'include_packages = ["inn*"]\n')
    assert installed()["inner"] == "1"


UV_PROJECT = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.10"\ndependencies = ["alpha"]\n'


@pytest.mark.parametrize("default", ["true", "false"])
def test_pips_settings_do_not_outrank_a_uv_projects_index(indexes, default):
    indexes.write("pyproject.toml", UV_PROJECT + f'[[tool.uv.index]]\nurl = "URL/ours"\ndefault = {default}\n')
    assert installed(env={"PIP_EXTRA_INDEX_URL": f"{indexes.url}/public"}) == {"alpha": "1"}


@pytest.mark.parametrize("tool", ["envship", "uv"])
def test_a_lock_is_behind_when_a_package_moves_to_another_index(indexes, tool):
    indexes.offer("ours", alpha="9")
    write("pyproject.toml", UV_PROJECT)
    envship("lock") if tool == "envship" else kit.run(kit.UV, "lock", "--default-index", f"{indexes.url}/public")
    envship("inspect", "--locked")
    moved = '[tool.uv]\nsources.alpha.index = "ours"\nindex = [{ name = "ours", url = "URL/ours", explicit = true }]\n'
    indexes.write("pyproject.toml", UV_PROJECT + moved)
    assert "names other indexes" in envship("inspect", "--locked", status=1).stderr
    envship("inspect")
    assert indexes.was_asked("ours", "alpha/alpha-9")


def test_poetry_gives_a_standard_dependency_its_path(indexes):
    projects.make_project("lib", "alpha")
    write("pyproject.toml", UV_PROJECT + '[tool.poetry]\npackage-mode = false\ndependencies.alpha.path = "lib"\n')
    assert installed() == {"alpha": "1.0"}
