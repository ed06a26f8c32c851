import os
import subprocess

import pytest

import kit


@pytest.fixture(scope="session", autouse=True)
def work(tmp_path_factory):
    """One build cache and one node cache for the whole run."""
    folder = tmp_path_factory.mktemp("work")
    variables = kit.clean_variables(folder)
    os.environ.clear()
    os.environ.update(variables)
    yield folder
    subprocess.run(["chmod", "-R", "u+w", folder.parent], check=False)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()  # Keeps the search for a project from going further up.
    monkeypatch.chdir(tmp_path)
