"""check, targets, inspect and diff."""

import json
from pathlib import Path

import pytest

import kit
import toolchain
from kit import envship, envship_json, make_wheel, run, write


def findings(*arguments, status=0, **options):
    found = envship_json("check", *arguments, status=status, **options)["findings"]
    return [(finding["severity"], finding["file"], f"{finding['message']}; {finding['fix']}") for finding in found]


def test_missing_imports_are_found_anywhere_and_optional_ones_pass(small):
    write("local/__init__.py", "def later():\n    import yaml\n")
    write("local/unreached.py", "import neverrun\n")
    write(
        "job.py",
        """
        import os.path, sys, tools, local, pyspark.sql
        from typing import TYPE_CHECKING
        try:
            import ujson
        except ImportError:
            import json
        if TYPE_CHECKING:
            import typestubs
        def train():
            from sklearn.linear_model import Ridge
        """,
    )
    found = findings("--env", small, "job.py", status=1)
    assert [(severity, file) for severity, file, _ in found] == [
        ("error", "job.py:10"),
        ("error", "local/__init__.py:2"),
    ]
    assert "--with scikit-learn" in found[0][2]
    assert "--with pyyaml" in found[1][2]
    assert "scikit-learn" in envship("submit", "--dry-run", "--env", small, "job.py", status=1).stderr
    envship("submit", "--dry-run", "--no-check", "--env", small, "job.py")


def test_syntax_that_the_shipped_python_lacks():
    write("job.py", "import os\ntype Rows = list[int]\n")
    assert findings("job.py") == []
    [(_, file, text)] = findings("--python", "3.11", "job.py", status=1)
    assert file == "job.py:2"
    assert "not valid Python 3.11" in text


@pytest.mark.parametrize(
    ("name", "text"),
    [("loud.pth", "import sys; print('hello')\n"), ("sitecustomize.py", "import os; os.write(1, b'hi')\n")],
)
def test_k35_output_at_start_up_is_refused_by_name(name, text):
    [(_, file, _)] = findings(
        "--with", make_wheel("wheels", "loud", files={name: text, "quiet.pth": "import sys\n"}), status=1
    )
    assert file.endswith(f"site-packages/{name}")


def test_k40_data_that_is_only_on_this_machine_is_reported(tmp_path):
    write("home/models/words.txt", "hello")
    write("home/nltk_data/words.txt")
    reader = make_wheel(
        "wheels", "reader", files={"reader.py": "import os\nopen(os.path.expanduser('~/models/words.txt'))\n"}
    )
    home = {"HOME": tmp_path / "home"}
    [(_, _, text)] = findings("--with", reader, write("job.py", "import reader\n"), env=home, status=1)
    assert "empty home" in text
    assert "words.txt" in text

    nltk = ["--with", make_wheel("wheels", "nltk"), write("job.py", "import nltk\n")]
    assert "--include nltk_data" in findings(*nltk, env=home)[0][2]
    Path("nltk_data").symlink_to(tmp_path / "home/nltk_data")
    assert findings(*nltk, "--include", "nltk_data", env=home) == []
    envship("pack", *nltk, "--include", "nltk_data", "--format", "exe", "-o", "python")
    run("./python", "-c", "import os; open(os.environ['NLTK_DATA'] + '/words.txt')")


def test_an_unmet_requirement(make_venv):
    make_venv(
        "venv",
        "--no-deps",
        make_wheel("wheels", "needy", requires=["other>=2", "pyspark"]),
        make_wheel("wheels", "other"),
    )
    [(severity, file, text)] = findings("--env", "venv")
    assert (severity, file) == ("warning", "needy")
    assert "other>=2" in text


def test_k08_binaries_are_read_whatever_the_wheels_tag_says(compile_c):
    compile_c(
        "libs/libc.so.6",
        "int fresh(void) { return 1; }",
        "-nostdlib",
        "-Wl,-soname,libc.so.6",
        f"-Wl,--version-script={write('versions', 'GLIBC_2.28 { *; };')}",
    )
    module = compile_c("module.so", "int fresh(void); int use(void) { return fresh(); }", "-nostdlib", "libs/libc.so.6")
    liar = make_wheel("wheels", "liar", files={"liar/core.abi3.so": module}, tag="py3-none-manylinux_2_17_x86_64")
    said = envship("pack", "--with", liar, "--target", "emr-6", "--python", kit.PYTHON, status=1).stderr
    assert "liar/core.abi3.so of liar needs glibc 2.28, and the target has 2.26" in said


@pytest.mark.parametrize(
    ("damage", "text"),
    [(lambda elf: elf[:1000], "malformed"), (lambda elf: elf[:18] + b"\xb7\0" + elf[20:], "is for aarch64")],
)
def test_k06_a_foreign_or_damaged_binary_is_named(damage, text, compile_c, make_venv):
    make_venv("venv", make_wheel("wheels", "odd", files={"odd/core.abi3.so": damage(compile_c("module.so", "int x;"))}))
    [(_, file, said)] = findings("--env", "venv", status=1)
    assert file.endswith("odd/core.abi3.so")
    assert text in said
    assert "build from requirements" in envship("pack", "--env", "venv", "--target", "aarch64", status=1).stderr


def test_k08_a_centos_7_bundle_imports_pandas_on_glibc_2_17(old_node):
    envship("pack", "--with", "pandas", "--target", "centos-7", "--format", "bundle", "-o", "out")
    assert old_node.python("out", "python", "import pandas; print(pandas.Series([1, 2]).sum())") == "3"


def test_k06_an_aarch64_bundle_imports_numpy_under_qemu(tmp_path):
    make_wheel("wheels", "armonly")
    write(
        "requirements.txt",
        "-f wheels\nnumpy\narmonly; platform_machine == 'aarch64'\nabsent; platform_machine == 'x86_64'\n",
    )
    envship("pack", "--target", "aarch64", "--python", "3.13", "--format", "bundle", "-o", "out")
    kit.debian_programs(qemu_aarch64_static="qemu-user-static")
    [sysroot] = toolchain.conda("arm-root", ["sysroot_linux-aarch64=2.28"]).glob("aarch64-*/sysroot")
    # Registered inside a namespace of its own, so that the launcher's exec is emulated too.
    register = "mount -t binfmt_misc none /proc/sys/fs/binfmt_misc && cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register"
    code = "import numpy, armonly, platform, os; print(platform.machine(), numpy.arange(4).sum(), os.path.exists(numpy.__cached__))"
    result = run(
        "unshare",
        "-rm",
        "sh",
        "-c",
        f'{register} || exit 99; exec out/python -c "$0"',
        code,
        env={"QEMU_LD_PREFIX": sysroot},
        status=None,
    )
    if result.returncode == 99:
        pytest.skip("this kernel has no private binfmt_misc")
    assert result.stdout == "aarch64 6 True\n", result.stderr
    assert "cluster" in envship("submit", "--target", "aarch64", write("job.py"), status=1).stderr


def test_no_false_alarm_on_sparks_own_examples():
    variables = kit.spark("4.1.2")
    examples = sorted((variables["SPARK_HOME"] / "examples/src/main/python").rglob("*.py"))
    assert len(examples) > 100
    write("requirements.txt", "numpy\npandas\npyarrow\n")
    alarms = {
        example.name: findings("--env", "requirements.txt", example, env=variables, status=None) for example in examples
    }
    assert {name: found for name, found in alarms.items() if found} == {}


REAL = {
    "scientific": {"scipy": "scipy.linalg", "scikit-learn": "sklearn.ensemble"},
    "compiled": {"numba": "numba"},
    "geospatial": {"shapely": "shapely", "pyproj": "pyproj", "rasterio": "rasterio"},
    "language": {"nltk": "nltk", "tokenizers": "tokenizers"},
    "aws": {"boto3": "boto3"},
    "google": {"google-cloud-storage": "google.cloud.storage", "grpcio": "grpc"},
    "azure": {"azure-storage-blob": "azure.storage.blob", "azure-identity": "azure.identity"},
    "databases": {"psycopg2-binary": "psycopg2", "pymysql": "pymysql", "sqlalchemy": "sqlalchemy"},
    "streams": {"confluent-kafka": "confluent_kafka", "fastavro": "fastavro", "redis": "redis"},
    "documents": {"pillow": "PIL.Image", "lxml": "lxml.etree", "pydantic": "pydantic"},
}


@pytest.mark.parametrize("kind", REAL)
def test_no_false_alarm_on_real_environments(kind):
    write("requirements.txt", "\n".join(REAL[kind]))
    write("job.py", "".join(f"import {module}\n" for module in REAL[kind].values()))
    assert [found for found in findings("job.py") if found[0] != "note"] == []


def test_no_false_alarm_on_a_conda_environment(conda):
    assert findings("--env", conda, write("job.py", "import numpy, pyproj, six.moves.urllib\n")) == []


def test_inspect_why_sbom_and_diff(bundle, small):
    shown = envship("inspect", bundle).stdout
    assert shown.startswith(f"Python {kit.PYTHON}.")
    assert "█" in shown
    assert (
        envship("inspect", bundle, "--why", "second").stdout
        == "second 1.0\n  needed by tools 1.0, which nothing else needs\n"
    )
    sbom = json.loads(envship("inspect", bundle, "--sbom").stdout)
    assert "pkg:generic/tools@1.0" in [component["purl"] for component in sbom["components"]]
    assert {"ref": "wheel:tools", "dependsOn": ["wheel:second"]} in sbom["dependencies"]

    envship("pack", "--env", small, "--with", make_wheel("wheels", "added"), "--format", "exe", "-o", "new")
    difference = envship_json("diff", bundle, "new")
    assert difference["changes"] == [{"name": "added", "from": None, "to": "1.0"}]
    assert difference["new_layers"] == 1
    assert 0 < difference["new_bytes"] < difference["total_bytes"] / 5
