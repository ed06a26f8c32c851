"""Projects shaped like real ones. Each job prints what the driver sees, and what a task sees."""

import json
import textwrap
from pathlib import Path

from kit import run, write

# `look` is defined above this. The task's function lives in the main module, and so travels by value.
REPORT = """
def main():
    import json, sys
    from pyspark import SparkContext
    context = SparkContext()
    task = context.parallelize([0], 1).map(lambda _: look()).first()
    print("RESULT", json.dumps({"driver": look(), "task": task, "arguments": sys.argv[1:], "name": context.appName}))
    context.stop()
"""
RUN = "\nif __name__ == '__main__':\n    main()\n"
# In parts, so that no scanner takes this file for a leak.
PRIVATE_KEY = "-----BEGIN " + "OPENSSH PRIVATE KEY-----\nmarker\n"


def job(text):
    return textwrap.dedent(text) + REPORT + RUN


def git(folder, *arguments):
    return run("git", "-C", folder, "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments).stdout


def commit(folder, tag=None):
    """Commits everything, and returns the commit."""
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "all", "--allow-empty")
    if tag:
        git(folder, "tag", tag)
    return git(folder, "rev-parse", "HEAD").strip()


def repository(folder, tracked, others=None):
    """Commits `tracked`, and then writes `others`. A Path stands for a link to it."""
    folder = Path(folder).absolute()

    def put(files):
        for name, content in files.items():
            if isinstance(content, Path):
                write(folder / name).unlink()
                (folder / name).symlink_to(content)
            else:
                write(folder / name, content)

    folder.mkdir(parents=True, exist_ok=True)
    put(tracked)
    commit(folder)
    put(others or {})
    return folder


BACKEND = """
import pathlib, subprocess, tomllib, zipfile

def build_wheel(folder, config_settings=None, metadata_directory=None):
    project = tomllib.loads(pathlib.Path("pyproject.toml").read_text())["project"]
    name = project["name"]
    version = project.get("version") or subprocess.check_output(["git", "describe", "--tags"], text=True).split("-")[0].strip()
    requires = project["dependencies"] if "dependencies" in project else pathlib.Path(".needs").read_text().splitlines()
    info, wheel = f"{name}-{version}.dist-info", f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(f"{folder}/{wheel}", "w") as out:
        code = "".join(path.read_text() for path in sorted(pathlib.Path("code").glob("*.py")))
        out.writestr(f"{name}.py", f"SETTINGS = {config_settings!r}\\n{code}")
        head = f"Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\n"
        out.writestr(f"{info}/METADATA", head + "".join(f"Requires-Dist: {line}\\n" for line in requires))
        out.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        out.writestr(f"{info}/RECORD", "".join(f"{member},,\\n" for member in [*out.namelist(), f"{info}/RECORD"]))
    return wheel

build_editable = build_wheel
"""


def make_project(folder, name, requires=(), dynamic=(), more=""):
    """A project that builds with no index. Its module is made of code/*.py.

    Dynamic dependencies come from the file .needs, and a dynamic version from git's tags.
    """
    fields = {"name": name, "version": "1.0", "dependencies": list(requires), "dynamic": list(dynamic)}
    table = "".join(f"{key} = {json.dumps(value)}\n" for key, value in fields.items() if key not in dynamic)
    system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    write(f"{folder}/pyproject.toml", f"{system}[project]\n{table}{more}")
    write(f"{folder}/backend.py", BACKEND)
    if "dependencies" in dynamic:
        write(f"{folder}/.needs", "\n".join(requires))
    return Path(folder).absolute()


ETL = {
    "requirements.txt": "",
    ".gitignore": "ignored.json\nmodels/\nlocal_settings.py\n",
    "common/__init__.py": "",
    "common/rates.py": """
        from pathlib import Path
        def query():
            return (Path(__file__).resolve().parents[1] / "sql" / "daily.sql").read_text()
        """,
    "conf/prod.yaml": "prod",
    "sql/daily.sql": "select 1",
    "out/old.txt": "old",
    "docs/manual.txt": "",
    "tmp/kept.txt": "kept",
    "keys/deploy": PRIVATE_KEY,
    "data/big.csv": b"0" * 50_000_000,
    "alpha.py": "VERSION = 'the root is searched before the installed packages'",
    "jobs/daily/etl.py": job(
        """
        import os, sys
        from pathlib import Path
        import local_settings
        from common import rates
        os.environ["PYSPARK_PYTHON"] = sys.executable
        ROOT = Path(__file__).resolve().parents[2]
        CONF = os.path.join(os.path.dirname(__file__), "..", "..", "conf")

        def look():
            import alpha, fresh
            top = Path(__file__).resolve().parents[2]
            for name in ("old.txt", "new.txt"):
                Path("out", name).write_text("written")
            private = ["credentials.json", "ignored.json", "keys/deploy", "data/big.csv", "docs", "models/other.bin"]
            return {
                "read": [open("conf/prod.yaml").read(), (top / "sql/daily.sql").read_text(), rates.query(), open("models/used.bin").read()],
                "from globals": [(ROOT / "tmp/kept.txt").read_text(), open(CONF + "/prod.yaml").read(), open("tmp/kept.txt").read(), type(__file__).__name__],
                "imported": [alpha.VERSION, fresh.NAME, local_settings.NAME],
                "leaked": [name for name in private if os.path.exists(name) or (top / name).exists()],
                "shared copy": (top / "out/old.txt").read_text(),
                "launched": os.path.basename(os.environ.get("ENVSHIP_LAUNCHER", ""))[:8],
            }
        """
    ),
}
ETL_UNCOMMITTED = {
    "credentials.json": "marker",
    "ignored.json": "marker",
    "local_settings.py": "NAME = 'ignored'",
    "fresh.py": "NAME = 'new'",
    "models/used.bin": "model",
    "models/other.bin": "",
}
ETL_FLAGS = ["--include", "models/used.bin", "--exclude", "docs"]
ETL_ON_A_NODE = {
    "read": ["prod", "select 1", "select 1", "model"],
    "from globals": ["kept", "prod", "kept", "str"],
    "imported": ["1.0", "new", "ignored"],
    "leaked": [],
    "shared copy": "old",
    "launched": "envship-",
}

PACKAGE = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\ndependencies = []\nscripts.daily = "shop.jobs.daily:main"\n',
    "conf/prod.yaml": "prod",
    "src/shop/__init__.py": "",
    "src/shop/prices.py": "VAT = 19",
    "src/shop/jobs/__init__.py": "",
    "src/shop/jobs/daily.py": job(
        """
        from pathlib import Path
        from .. import prices
        def look():
            from ..prices import VAT
            return [prices.VAT, VAT, open("conf/prod.yaml").read(), (Path(__file__).parents[3] / "conf/prod.yaml").read_text()]
        """
    ),
}
IN_PACKAGE = [19, 19, "prod", "prod"]

# The files, the folder in which the command is typed, the words that name the job, and what `look` returns.
SHAPES = {
    "src without __init__.py": (
        {
            "requirements.txt": "",
            "src/utils/text.py": "WORD = 'text'",
            "src/jobs/a.py": job(
                "def look():\n    import utils.text, src.utils.text\n    return [utils.text.WORD, src.utils.text.WORD]\n"
            ),
        },
        ".",
        ["src/jobs/a.py"],
        ["text", "text"],
    ),
    "a script inside a package": (
        {
            "app/shop/__init__.py": "NAME = 'package'",
            "app/shop/jobs/__init__.py": "",
            "app/shop/jobs/neighbour.py": "NAME = 'neighbour'",
            "app/shop/jobs/run.py": job(
                "def look():\n    import shop, neighbour\n    return [shop.NAME, neighbour.NAME]\n"
            ),
        },
        ".",
        ["app/shop/jobs/run.py"],
        ["package", "neighbour"],
    ),
    "a job chosen by name": (
        {
            "setup.cfg": "",
            "shared/__init__.py": "NAME = 'shared'",
            "jobs/words.py": "import shared\nNAME = shared.NAME",
            "main.py": job(
                "import importlib, sys\nNAME = sys.argv[1]\ndef look():\n    return importlib.import_module(f'jobs.{NAME}').NAME\n"
            ),
        },
        ".",
        ["main.py", "words"],
        "shared",
    ),
    "a link to a script elsewhere": (
        {
            "here/requirements.txt": "",
            "here/conf/prod.yaml": "prod",
            "here/own.py": "NAME = 'own'",
            "here/job.py": Path("../elsewhere/real.py"),
            "elsewhere/helper.py": "NAME = 'helper'",
            "elsewhere/real.py": job(
                "def look():\n    import helper, own\n    return [helper.NAME, own.NAME, open('conf/prod.yaml').read()]\n"
            ),
        },
        "here",
        ["job.py"],
        ["helper", "own", "prod"],
    ),
    "typed below the root": (
        {
            "requirements.txt": "",
            "conf/prod.yaml": "prod",
            "vendor/libs/tool.py": "NAME = 'tool'",
            "jobs/query.sql": "query",
            "jobs/etl.py": job(
                """
                import os, sys
                sys.path.insert(0, os.path.join(os.path.dirname(__file__), "..", "vendor", "libs"))
                import tool
                def look():
                    return [open("../conf/prod.yaml").read(), open("query.sql").read(), tool.NAME]
                """
            ),
        },
        "jobs",
        ["etl.py"],
        ["prod", "query", "tool"],
    ),
    "a module": (PACKAGE, ".", ["-m", "shop.jobs.daily", "--day", "1"], IN_PACKAGE),
    "a console script": (PACKAGE, ".", ["--entry-point", "daily", "--day", "1"], IN_PACKAGE),
}
